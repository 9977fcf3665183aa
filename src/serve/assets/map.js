// Draws the site with Leaflet. Leaflet takes any string for HTML, so names reach it only inside elements.
"use strict";

(() => {
  const SIGNS = { active: "▶", idle: "○", warning: "!", bad: "✕", reading: "◆" };
  const frame = document.getElementById("map");
  const map = L.map(frame, { zoomControl: false, attributionControl: false, maxZoom: 23, zoomSnap: 0.25, scrollWheelZoom: false });
  L.control.zoom({ zoomInTitle: frame.dataset.zoomIn, zoomOutTitle: frame.dataset.zoomOut }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  L.control.attribution({ prefix: false }).addTo(map);
  // The wheel scrolls the page until the map is chosen.
  map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
  const drawn = L.featureGroup().addTo(map);
  /** By the device's id. @type {Map<string, {marker: L.Marker, parts: Record<string, HTMLElement>}>} */
  const devices = new Map();
  let drawnView = "";

  /** @param {string} tag @param {string} className @param {...(Node | string)} children */
  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function addDevice({ subject, name, geometry }) {
    const parts = { sign: element("span", "sign"), state: element("span", "state"), told: element("div", "") };
    parts.sign.ariaHidden = "true";
    parts.pin = element("span", "pin", parts.sign, element("span", "caption", element("b", "", name), " ", parts.state));
    const icon = L.divIcon({ html: parts.pin, className: "", iconSize: [26, 26] });
    const marker = L.marker(L.GeoJSON.coordsToLatLng(geometry.coordinates), { icon, riseOnHover: true });
    marker.bindPopup(element("div", "", element("b", "", name), parts.told)).addTo(drawn);
    devices.set(subject, { marker, parts });
  }

  function addShape({ kind, subject, name, geometry }) {
    const className = `shape-${kind}`;
    const layer = L.geoJSON(geometry, { style: { className }, pointToLayer: (_, at) => L.circleMarker(at, { className, radius: 5 }) });
    const title = element(kind === "plot" ? "a" : "b", "", name);
    if (kind === "plot") title.href = `map/plots/${subject}`;
    layer.bindPopup(title).addTo(drawn);
    if (kind !== "place" && kind !== "landmark") return;
    const label = L.divIcon({ html: element("span", "place-name", name), className: "", iconSize: [0, 0] });
    L.marker(layer.getBounds().getNorthWest(), { icon: label, interactive: false, keyboard: false, zIndexOffset: -1000 }).addTo(drawn);
  }

  /** Labels go where there is room: first those of devices that are on or in doubt, then those of large places. */
  function thinLabels() {
    const all = (/** @type {string} */ selector) => [...frame.querySelectorAll(selector)];
    const taken = all(".sign").map((sign) => sign.getBoundingClientRect());
    const labels = [...new Set([...all(":is(.active, .warning, .bad) .caption"), ...all(".place-name"), ...all(".caption")])];
    for (const [label, own] of labels.map((label) => [label, label.getBoundingClientRect()])) {
      const isCrowded = taken.some((other) => other.left < own.right && own.left < other.right && other.top < own.bottom && own.top < other.bottom);
      label.classList.toggle("crowded", isCrowded);
      if (!isCrowded) taken.push(own);
    }
  }

  function redraw({ centre, shapes, tiles }) {
    const wasEmpty = !drawn.getLayers().length;
    if (!drawnView) {
      map.setView(centre ? [centre.latitude, centre.longitude] : [0, 0], centre ? 18 : 1);
      for (const { url, attribution } of tiles) {
        // OpenStreetMap serves only those who say which site asks.
        L.tileLayer(url, { attribution: element("span", "", attribution ?? "").innerHTML, maxZoom: 23, maxNativeZoom: 19, referrerPolicy: "origin" }).addTo(map);
      }
    }
    drawn.clearLayers();
    devices.clear();
    // Small things lie on top of large ones, where they can be tapped.
    const size = ({ geometry }) => {
      const bounds = L.geoJSON(geometry).getBounds();
      return geometry.type.endsWith("Polygon") ? (bounds.getEast() - bounds.getWest()) * (bounds.getNorth() - bounds.getSouth()) : 0;
    };
    const sorted = shapes.map((shape) => [size(shape), shape]).sort(([a], [b]) => b - a);
    for (const [, shape] of sorted) (shape.kind === "device" ? addDevice : addShape)(shape);
    if (wasEmpty && shapes.length) map.fitBounds(drawn.getBounds(), { padding: [24, 24], maxZoom: 21, animate: false });
  }

  function update() {
    const { view } = document.getElementById("ground").dataset;
    if (view !== drawnView) redraw(JSON.parse(view));
    drawnView = view;
    for (const [id, { parts }] of devices) {
      const row = document.getElementById(`device-${id}`);
      const [tone, state] = [row?.dataset.tone ?? "warning", row?.querySelector(".tag").textContent ?? ""];
      parts.pin.className = `pin ${tone}`;
      parts.sign.textContent = SIGNS[tone];
      parts.state.textContent = parts.told.textContent = state;
    }
    thinLabels();
  }

  const spot = L.circleMarker([0, 0], { className: "shape-spot", radius: 8, interactive: false });
  /** @param {L.LatLng} at */
  function choose(at) {
    const form = document.querySelector("#placing[open] form");
    if (!form) return;
    map.closePopup();
    [form.elements.lat.value, form.elements.lng.value] = [at.lat, at.wrap().lng].map((degrees) => degrees.toFixed(7));
    form.dispatchEvent(new Event("input", { bubbles: true }));
    spot.setLatLng(at).addTo(map);
  }
  map.on("click", ({ latlng }) => choose(latlng)).on("zoomend", thinLabels);
  drawn.on("click", ({ latlng }) => latlng && choose(latlng));
  document.addEventListener("toggle", ({ target }) => target.id === "placing" && spot.remove(), true);
  document.addEventListener("click", ({ target }) => {
    if (target.id === "use-centre") choose(map.getCenter());
    const marker = devices.get(target.dataset.find)?.marker;
    if (!marker) return;
    map.panTo(marker.getLatLng(), { animate: false });
    marker.openPopup().getElement().focus();
    frame.scrollIntoView({ block: "nearest" });
  });
  document.addEventListener("headgate:refreshed", update);
  update();
})();
