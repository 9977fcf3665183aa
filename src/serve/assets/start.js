// Offers the browser's own time zone to a site that has none yet.
"use strict";

{
  const zones = document.querySelector("[data-guess-zone] select[name=timezone]");
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if (zones && [...zones.options].some(({ value }) => value === timeZone)) zones.value = timeZone;
}
