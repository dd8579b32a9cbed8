// The labeller's page. labeller.py answers its requests.
//
// The list shows only what the kernel has read back from the file. Users' words are set as
// `textContent` or `value`, and are never parsed.

const PATIENCE = 2000; // ms of silence, after which the page says that it is waiting
const WAITING = "Waiting for the kernel. If it has stopped, restart it and run this cell again.";

const newId = () => Math.random().toString(36).slice(2);

const timeOf = request => (request.label ?? request).time;
const fulfils = (label, request) =>
  label.sentence === request.sentence && Math.abs(label.time - timeOf(request)) < 0.006;

/** Requests as promises. That of a dead kernel never settles. */
function connect(model) {
  const open = new Map();
  const receive = (reply, buffers) => {
    open.get(reply.id)?.({ ...reply, buffers });
    open.delete(reply.id);
  };
  model.on("msg:custom", receive);
  const ask = request => new Promise(resolve => {
    const id = newId();
    open.set(id, resolve);
    try {
      model.send({ ...request, id });
    } catch {
      resolve({ error: "the kernel has stopped. Run this cell again" });
    }
  });
  return { ask, close: () => model.off("msg:custom", receive) };
}

/** What the kernel has not confirmed. The browser keeps it through restarts and reloads. */
function memory(file) {
  const prefix = `tsl-labeller/${file}/`;
  const unlessBlocked = use => { try { return use(localStorage); } catch { return undefined; } };
  const get = name => unlessBlocked(store => JSON.parse(store.getItem(prefix + name)));
  const set = (name, value) => unlessBlocked(store =>
    value ? store.setItem(prefix + name, JSON.stringify(value)) : store.removeItem(prefix + name));
  const below = folder => (unlessBlocked(Object.keys) ?? [])
    .filter(key => key.startsWith(prefix + folder))
    .map(key => [key.slice(prefix.length), get(key.slice(prefix.length))]);
  return { get, set, below };
}

function render({ model, el }) {
  el.classList.add("tsl-labeller", "tex2jax_ignore", "mathjax_ignore");
  el.innerHTML = model.get("_html");
  // JupyterLab skips its shortcuts while the focus is in here. So the background takes the
  // focus too, and nothing that holds it is ever disabled, hidden or removed.
  el.dataset.lmSuppressShortcuts = "true";
  el.tabIndex = -1;

  const find = selector => el.querySelector(selector);
  const [select, video, box, status, list, editor, correction] =
    ["select", "video", ".sentence", "[role=status]", "ul", ".editor", ".correction"].map(find);
  const kernel = connect(model);
  const kept = memory(model.get("_file"));
  const unsaved = new Map(); // a name in `kept` -> { name, request, row, refused, returned }
  let labels = [];
  let chosen = -1; // an index of `labels`
  let gap = 0; // where the arrow keys start while none is chosen, as after a deletion
  let correcting; // the label in the editor
  let loading; // marks the latest call of `open`
  let ready = false; // the player shows the selected video

  const focus = element => element.focus({ preventScroll: true });
  function say(text, failed = false) {
    status.textContent = text;
    status.classList.toggle("failed", failed);
  }
  async function ask(request) {
    const timer = setTimeout(say, PATIENCE, WAITING);
    const reply = await kernel.ask(request);
    clearTimeout(timer);
    return reply;
  }

  // The list

  function choose(index) {
    chosen = labels[index] ? index : -1;
    gap = Math.max(0, Math.min(chosen < 0 ? gap : chosen, labels.length - 1));
    [...list.children].forEach((row, i) => row.ariaSelected = i === chosen);
    const row = list.children[chosen];
    list.setAttribute("aria-activedescendant", row?.id ?? "");
    if (row) list.scrollTop = Math.max(
      Math.min(list.scrollTop, row.offsetTop), row.offsetTop + row.offsetHeight - list.clientHeight);
  }
  function visit(index) {
    if (!labels[index]) return;
    choose(index);
    focus(list);
    if (ready) video.currentTime = labels[index].time;
  }
  function show(reply) {
    if (!reply.labels || reply.video !== select.value) return;
    find(".count").textContent = reply.count;
    const was = reply.changed ?? labels[chosen];
    labels = reply.labels;
    for (const [name, { request }] of unsaved) // saved after all, by way of another page
      if (request.video === reply.video && labels.some(label => fulfils(label, request))) forget(name);
    list.replaceChildren(...labels.map(label => Object.assign(
      document.createElement("li"), { id: newId(), role: "option", textContent: label.text })));
    const same = labels.filter(label => label.text === was?.text);
    const exact = same.filter(label => label.cells === was.cells);
    choose(labels.indexOf(
      exact.find(label => label.row === was.row) ?? exact[0] ?? (was?.alone && same[0])));
  }
  async function refresh() {
    const reply = await kernel.ask({ do: "list", video: select.value });
    if (reply.error) say(reply.error, true);
    show(reply);
  }

  // Changes

  async function change(request) {
    say("Saving…");
    const reply = await ask({ video: select.value, ...request });
    say(reply.news ?? `Not done: ${reply.error}`, !reply.news);
    show(reply);
    return reply;
  }
  function forget(name) {
    const row = unsaved.get(name)?.row;
    if (row?.contains(document.activeElement)) focus(box);
    row?.remove();
    unsaved.delete(name);
    kept.set(name, null);
  }
  /** Keep a typed sentence in sight until the file has it, or the user discards it. */
  function hold(name, request) {
    const row = find("template").content.firstElementChild.cloneNode(true);
    row.querySelector("span").textContent = `Not in the file yet: “${request.sentence}” `
      + `at ${timeOf(request).toFixed(1)} s of ${request.video}`;
    const entry = { name, request, row };
    row.querySelector(".retry").onclick = () => save(entry);
    row.querySelector(".discard").onclick = () => forget(name);
    find(".unsaved").append(row);
    unsaved.set(name, entry);
    kept.set(name, request);
    return entry;
  }
  async function save(entry) {
    entry.refused = !(await change(entry.request)).news;
    if (entry.refused) return;
    forget(entry.name);
    if (entry.returned && box.value === entry.request.sentence) setBox("");
  }
  async function submit(request) {
    const entry = hold(`unsaved/${newId()}`, request);
    const reveal = () => entry.row.hidden = false;
    entry.row.hidden = true; // a prompt save does not make the list jump
    setTimeout(reveal, PATIENCE);
    await save(entry);
    reveal();
    return entry;
  }
  function setBox(text) {
    box.value = text;
    kept.set("draft", text);
  }
  async function add() {
    if (!ready) return say("Not done: no video is showing yet.", true);
    const request = { do: "add", video: select.value, time: video.currentTime, sentence: box.value };
    for (const [name, { refused, request: old }] of unsaved)
      if (refused && old.video === request.video && old.sentence === request.sentence) forget(name);
    setBox("");
    const entry = await submit(request);
    entry.returned = entry.refused && !box.value && select.value === request.video;
    if (entry.returned) setBox(request.sentence);
  }
  function closeEditor() {
    focus(labels.length ? list : box);
    editor.hidden = true;
  }
  const onChosen = action => () =>
    labels[chosen] ? action(labels[chosen]) : say("First choose a label: click it, or press ↓.");

  const actions = {
    next: () => turn(1),
    undo: () => change({ do: "undo" }),
    correct: onChosen(label => {
      const begun = !editor.hidden && correction.value !== correcting.label.sentence;
      if (begun) say("Apply or cancel this correction first.");
      else {
        correcting = { video: select.value, label };
        correction.value = label.sentence;
        editor.querySelector("small").textContent = `${label.time.toFixed(1)} s`;
      }
      editor.hidden = false;
      correction.focus();
    }),
    apply() {
      closeEditor();
      submit({ do: "correct", ...correcting, sentence: correction.value });
    },
    cancel: closeEditor,
    move: onChosen(label => ready && change({ do: "move", label, time: video.currentTime })),
    remove: onChosen(label => change({ do: "delete", label })),
  };

  // The player

  async function open(name, time = 0) {
    const mine = loading = {};
    const pieces = [];
    ready = false;
    box.ariaDisabled = true;
    select.value = name;
    show({ video: name, labels: [], count: "" });
    say("Loading…");
    URL.revokeObjectURL(video.src);
    video.removeAttribute("src");
    video.load();
    refresh();
    for (let more = true; more;) {
      const reply = await kernel.ask({ do: "piece", video: name, number: pieces.length });
      if (mine !== loading) return;
      if (reply.error) return say(reply.error, true);
      pieces.push(new Blob(reply.buffers));
      more = reply.more;
    }
    video.src = URL.createObjectURL(new Blob(pieces));
    video.currentTime = time;
  }
  function turn(step) {
    const names = [...select.options].map(option => option.value);
    if (!names.length) return;
    focus(box);
    open(names.at((select.selectedIndex + step) % names.length));
  }
  function seek(seconds) {
    if (ready) video.currentTime += seconds;
  }
  function playOrPause() {
    if (ready) video.paused ? video.play().catch(() => {}) : video.pause();
  }

  let telling = false;
  /** Tell the kernel where we are. One message at a time, so none pile up while it is busy. */
  async function bookmark() {
    if (!ready) return;
    const place = { video: select.value, time: video.currentTime };
    kept.set("place", place);
    if (telling) return;
    telling = true;
    const reply = await kernel.ask({ do: "bookmark", ...place });
    const moved = () => place.video !== select.value || place.time !== video.currentTime;
    if (!moved() && !reply.error) kept.set("place", null);
    if (!video.paused) await new Promise(resolve => setTimeout(resolve, 1000));
    telling = false;
    if (moved()) bookmark();
  }

  video.onloadeddata = () => {
    ready = true;
    box.ariaDisabled = false;
    if (status.textContent === "Loading…") say("");
    bookmark();
  };
  video.ontimeupdate = video.onseeking = bookmark;
  // The player's own buttons swallow every key, and so would the sentence typed next.
  video.onplay = video.onpause = video.onseeked = video.onvolumechange = () => {
    if (document.activeElement === video) focus(box);
  };
  video.onerror = () => say("This browser cannot play the video.", true);

  // Keys and clicks

  /** What a key does where it was pressed. Nothing, where the browser knows best. */
  function actionFor({ key, code, target, altKey, ctrlKey, metaKey, shiftKey, repeat }) {
    const once = action => repeat ? () => {} : action;
    if (target === correction) return { Enter: once(actions.apply), Escape: closeEditor }[key];
    if (key === "Escape") return () => focus(box);
    if (key === "F2") return actions.correct;
    if (target === box && box.value.trim()) return key === "Enter" ? add : undefined;
    if (altKey && code === "KeyM") return once(actions.move);
    if ((ctrlKey || metaKey) && key.toLowerCase() === "z" && !shiftKey) return once(actions.undo);
    if (altKey || ctrlKey || metaKey || target === select) return undefined;
    if (target.matches("button, video") && (key === "Enter" || key === " ")) return undefined;
    const step = shiftKey ? 0.1 : 1;
    return {
      Enter: once(target === list ? actions.correct : playOrPause),
      " ": target === box ? undefined : once(playOrPause),
      ArrowLeft: () => seek(-step),
      ArrowRight: () => seek(step),
      ArrowUp: () => visit(Math.max(gap - 1, 0)),
      ArrowDown: () => visit(target === box || chosen < 0 ? gap : gap + 1),
      PageUp: () => turn(-1),
      PageDown: () => turn(1),
      // Not in the box, where these keys may be meant for text that is already gone.
      Delete: target === box ? undefined : once(actions.remove),
      Backspace: target === list ? once(actions.remove) : undefined,
    }[key];
  }
  el.addEventListener("keydown", event => {
    event.stopPropagation();
    if (event.isComposing) return;
    const action = actionFor(event);
    if (action) {
      event.preventDefault();
      action();
    } else if (/^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey) {
      if (!event.target.matches("input, select")) focus(box); // the letter lands there
    }
  }, { capture: true });
  el.addEventListener("click", ({ target, detail: clicks }) => {
    const action = actions[target.closest("[data-do]")?.dataset.do];
    if (action && clicks) focus(box); // or the next Enter would press the button again
    action?.();
  });
  el.addEventListener("focusin", ({ relatedTarget }) => {
    if (ready && !el.contains(relatedTarget)) refresh(); // the file may have been edited meanwhile
  });
  list.onmousedown = ({ target }) => visit([...list.children].indexOf(target));
  list.ondblclick = actions.correct;
  select.onchange = () => open(select.value);
  box.oninput = () => kept.set("draft", box.value);

  async function start() {
    box.value = kept.get("draft") ?? "";
    for (const [name, request] of kept.below("unsaved/")) hold(name, request);
    const reply = await ask({ do: "start" });
    if (reply.error) return say(reply.error, true);
    select.replaceChildren(...reply.videos.map(name => new Option(name, name)));
    const place = [kept.get("place"), reply.place].find(p => reply.videos.includes(p?.video));
    const active = document.activeElement;
    const typing = active.value || (active.isContentEditable && active.textContent);
    if (!typing) focus(box);
    open(place.video, place.time);
  }
  start();

  return () => {
    ready = false;
    loading = undefined;
    kernel.close();
    video.pause();
    URL.revokeObjectURL(video.src);
  };
}

export default { render };
