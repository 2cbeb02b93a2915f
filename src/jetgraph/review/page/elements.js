// Small helpers for the page's elements. Users' text goes in as text, never as markup.

const NOTICE_TIME = 6000;
let noticeTimer = 0;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Set an element's text, and its tone if one is given. Unchanged text is left, so that it can be selected. */
export function write(target, text, tone) {
  if (target.textContent !== text) target.textContent = text;
  if (!tone) return;
  for (const other of ["good", "doubtful", "poor", "yours", "plain"]) target.classList.toggle(other, other === tone);
}

export function notify(text) {
  const notice = Object.assign(document.getElementById("notice"), { textContent: text, hidden: !text });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_TIME);
}
