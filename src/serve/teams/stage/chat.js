// @ts-check
// Whatever the bot or a model wrote goes into text nodes, never into HTML.

/** @typedef {{ id: string, conversation: string, author: string | null, activity: any }} Message */

/** @type {(id: string) => any} */
const byId = (id) => document.getElementById(id);
/** @type {{ version: number | null, messages: Message[] }} */
let transcript = { version: null, messages: [] };
/** Kept while a message stays the same, so that a half-filled card survives. @type {Map<string, HTMLElement>} */
let drawn = new Map();

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => any} */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const seat = () => ({
  member: Number(byId("member").value),
  in_channel: byId("room").value === "channel",
  locale: byId("locale").value,
});

/** @param {object} body */
async function act(body) {
  const headers = { "content-type": "application/json" };
  const answer = await fetch("act", { method: "POST", headers, body: JSON.stringify(body) })
    .then((response) => response.json())
    .catch(() => ({ message: "The demo has ended." }));
  byId("notice").textContent = answer?.message ?? (typeof answer?.value === "string" ? answer.value : "");
}

/** @param {string} text */
const say = (text) => act({ act: "say", seat: seat(), text });

/** Bold, code, and the placeholder's italics. A link is shown with its address. @param {string} text */
function markdown(text) {
  if (/^_.*_$/.test(text)) return [make("em", {}, text.slice(1, -1))];
  return text.split(/(\*\*.+?\*\*|`[^`\n]+`)/).map((piece, index) => {
    if (index % 2 === 0) return piece.replace(/\[(.+?)\]\((.+?)\)/g, "$1: $2").replace(/^- /gm, "• ").replaceAll("&lt;", "<");
    return piece.startsWith("`") ? make("code", {}, piece.slice(1, -1)) : make("strong", {}, piece.slice(2, -2));
  });
}

/** @type {(action: any, message: Message) => HTMLElement} */
function button(action, message) {
  if (action.type === "Action.OpenUrl") {
    return make("a", { href: /^https?:/.test(action.url) ? action.url : "", target: "_blank" }, action.title);
  }
  /** @param {any} event */
  const onclick = (event) => {
    const inputs = [...event.target.closest("article").querySelectorAll("input:checked, input[type=text]")];
    const filled = Object.fromEntries(inputs.map((input) => [input.name.split(" ")[0], input.value]));
    act({ act: "click", seat: seat(), message: message.id, data: { ...action.data, ...filled } });
  };
  return make("button", { onclick }, action.title);
}

/** @type {(element: any, message: Message) => HTMLElement} */
function cardElement(element, message) {
  const name = `${element.id} ${message.id}`;
  switch (element.type) {
    case "ActionSet":
      return make("div", { className: "row" }, ...element.actions.map((/** @type {any} */ each) => button(each, message)));
    case "Input.Text":
      return make("input", { type: "text", name, placeholder: element.placeholder, ariaLabel: element.placeholder });
    case "Input.ChoiceSet": {
      /** @param {{ title: string, value: string }} choice */
      const option = ({ title, value }) => make("label", {}, make("input", { type: "radio", name, value }), ` ${title}`);
      return make("div", {}, ...element.choices.map(option));
    }
    default: {
      const { text, weight, size, color } = element.inlines[0];
      return make("p", { className: [weight, size, color, element.spacing].join(" ") }, text);
    }
  }
}

/** @param {Message} message */
function bubble(message) {
  const { author, activity } = message;
  const card = activity.attachments?.[0].content;
  const content = card
    ? card.body.map((/** @type {any} */ element) => cardElement(element, message))
    : [make("p", {}, ...(author ? [activity.text] : markdown(activity.text)))];
  return make("article", { className: author ? "own" : "" }, make("div", { className: "author" }, author ?? "Headgate"), ...content);
}

function draw() {
  const { member, in_channel } = seat();
  const here = transcript.messages.filter(({ conversation }) =>
    in_channel ? conversation.startsWith("19:") : conversation === `a:${member}`);
  const keys = here.map((message) => JSON.stringify(message));
  drawn = new Map(keys.map((key, index) => [key, drawn.get(key) ?? bubble(here[index])]));
  byId("messages").replaceChildren(...drawn.values());
  byId("messages").scrollTop = byId("messages").scrollHeight;
}

/** @param {{ missing: string | null, canned: string[] }} state */
function offerCanned({ missing, canned }) {
  byId("canned").hidden = missing === null;
  byId("missing").textContent = missing;
  if (byId("requests").hasChildNodes()) return;
  /** @param {number} number */
  const ask = (number) => {
    [byId("member").value, byId("room").value] = ["0", "private"];
    act({ act: "canned", number });
  };
  byId("requests").append(...canned.map((words, number) => make("button", { onclick: () => ask(number) }, words)));
}

for (const id of ["member", "room"]) byId(id).onchange = draw;
for (const command of byId("commands").children) command.onclick = () => say(command.textContent);
byId("compose").onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  say(byId("text").value);
  byId("text").value = "";
};

try {
  for (;;) {
    const state = await (await fetch(`messages${transcript.version === null ? "" : `?version=${transcript.version}`}`)).json();
    if (state.error) throw new Error(state.message);
    offerCanned(state);
    if (state.transcript.version === transcript.version) continue;
    transcript = state.transcript;
    draw();
  }
} catch (error) {
  byId("notice").textContent = `The demo does not answer. ${error}`;
}
