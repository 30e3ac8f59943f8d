// Tells a key that is meant as a command from one that is part of typed text.
//
// People type before the page has caught up, and the focus is not always where they think. So a
// letter is a command only after a pause in typing, and most also wait to see that no other follows.
(() => {
  // A key with no other this close before or after it stands alone.
  const ALONE_MS = 400;
  // Typing is over after this long without a key.
  const PAUSE_MS = 1000;
  // Someone who believes that they opened a field may think before they write in it.
  const THINKING_MS = 2500;
  // After a space they are in mid-sentence, where the next word may well be "a".
  const SENTENCE_MS = 10000;
  const NOTE_MS = 3000;
  const note = document.getElementById("key-note");

  let last = { key: "", at: -Infinity };
  let typingUntil = 0;
  // The keys of this spell of typing that reached no field.
  let strays = "";
  let waiting = null;
  let noteTimer = null;

  function say(reason) {
    note.querySelector("span").textContent = note.dataset[reason];
    note.hidden = false;
    clearTimeout(noteTimer);
    noteTimer = setTimeout(() => (note.hidden = true), NOTE_MS);
  }

  function endWait() {
    const ended = waiting;
    waiting = null;
    clearTimeout(ended?.timer);
    ended?.control?.classList.remove("is-pressed");
    return ended;
  }

  function stop() {
    [typingUntil, strays] = [0, ""];
  }

  // A click shows that the key before it was no start of a word.
  document.addEventListener(
    "pointerdown",
    () => {
      endWait()?.act();
      stop();
    },
    true,
  );
  addEventListener("blur", endWait);

  // Times are the events' own, which a busy page that hears them late does not stretch.
  hitl.typing = {
    say,

    isWaiting: (key) => waiting !== null && last.key === key,

    // Call this first, for each key that could be part of a text.
    hear({ key, timeStamp: at }) {
      const follows = at - last.at < ALONE_MS;
      const interrupted = endWait();
      if (at >= typingUntil) stop();
      if (interrupted) strays += last.key;
      // A command that was ignored and is simply pressed again is no word.
      const again = key === last.key && !follows && (last.afterPause || !strays.replaceAll(key, ""));
      const isText = Boolean(interrupted) || (at < typingUntil && !again);
      if (again) stop();
      last = { key, at, afterPause: at - last.at >= PAUSE_MS };
      return { isText, follows, afterPause: last.afterPause, isStray: isText && strays !== "" };
    },

    reachedField() {
      [typingUntil, strays] = [last.at + PAUSE_MS, ""];
    },

    ignore(reason, { expectsText = false } = {}) {
      strays += last.key;
      const pause = last.key === " " && strays.length > 1 ? SENTENCE_MS : expectsText ? THINKING_MS : PAUSE_MS;
      typingUntil = last.at + pause;
      // One key that means nothing here needs no remark.
      if (reason !== "typing" || strays.length > 1) say(reason);
    },

    ifAlone(control, act) {
      control?.classList.add("is-pressed");
      // The second timer lets a busy page hear the keys that are already queued.
      const settle = () => (waiting.timer = setTimeout(() => endWait().act()));
      waiting = { control, act, timer: setTimeout(settle, ALONE_MS) };
    },

    // For a key that shows that the typing is over, such as Escape.
    end() {
      last = { key: "", at: -Infinity };
      if (endWait()) say("typing");
      stop();
    },
  };
})();
