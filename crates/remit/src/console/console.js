// Every page works without this. It keeps the inbox current, and takes a link's code out of the address.
// Nothing that it does moves what is already on the page.

const LOOK_EVERY_MS = 2000;
const one = (selector, within = document) => within.querySelector(selector);
const tell = (text) => (one("#news").textContent = text);

// On loopback a session has a folder of its own. This storage is closed to other ports, unlike a cookie.
function folder(name) {
  try {
    if (name) localStorage.setItem("folder", name);
    return localStorage.getItem("folder");
  } catch {
    return null;
  }
}

async function prepareSignIn(form) {
  const code = location.hash.slice(1);
  if (code) {
    history.replaceState(null, "", location.pathname + location.search);
    // It is not sent until the button is pressed, since some link previews run scripts.
    form.elements.code.value = code;
    one("label", form).textContent = "Your one-time link is ready";
    one("button", form).focus();
  } else if (folder() && !one("[role=alert]") && (await fetch(`${folder()}pulse`)).ok) {
    location.replace(folder() + form.elements.next.value);
  }
}

// New rows go at the end, and one that no longer waits stays in its place.
async function refreshInbox(inbox) {
  const response = await fetch(location.href, { redirect: "error" });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = one("#inbox", new DOMParser().parseFromString(await response.text(), "text/html"));
  const rows = (form) => new Map([...form.querySelectorAll("[data-id]")].map((row) => [row.dataset.id, row]));
  const [shown, current] = [rows(inbox), rows(fresh)];
  for (const [id, row] of shown) {
    const box = one("input", row);
    box.disabled = row.classList.toggle("gone", !current.has(id));
    box.checked &&= !box.disabled;
  }
  for (const [id, row] of current) {
    if (!shown.has(id)) one(".rows", inbox).append(row);
  }
  const [next, freshNext] = [inbox, fresh].map((form) => one("[rel=next]", form));
  if (freshNext.hasAttribute("href")) next.setAttribute("href", freshNext.getAttribute("href"));
  else next.removeAttribute("href");
}

async function follow(count) {
  const [inbox, answer, title] = [one("#inbox"), one("[data-waits]"), document.title];
  let isLeaving = false;
  addEventListener("pageshow", () => (isLeaving = false));
  addEventListener("submit", (event) => {
    // A second press would only be told that the call no longer waits.
    if (isLeaving) event.preventDefault();
    isLeaving ||= event.target.method === "post" && !event.submitter?.hidden;
  });
  addEventListener("visibilitychange", () => {
    if (document.hidden) document.querySelectorAll(".gone").forEach((row) => row.remove());
  });
  for (;;) {
    await new Promise((done) => setTimeout(done, LOOK_EVERY_MS));
    try {
      const response = await fetch(answer?.dataset.waits ?? "pulse");
      if (isLeaving) continue;
      if (response.status === 401) return tell("Your session has ended. Reload to sign in.");
      const pulse = await response.json();
      if (inbox && pulse.mark !== count.dataset.mark) await refreshInbox(inbox);
      count.dataset.mark = pulse.mark;
      count.textContent = pulse.count > 99 ? "99+" : pulse.count;
      count.classList.toggle("none", pulse.count === 0);
      document.title = pulse.count ? `(${pulse.count}) ${title}` : title;
      if (!pulse.all_wait) {
        answer.querySelectorAll("button, input").forEach((control) => (control.disabled = true));
        return tell("This no longer waits as shown. Reload to see what happened.");
      }
      tell("");
    } catch {
      if (!isLeaving) tell("Remit is not answering. Trying again.");
    }
  }
}

if (one("#sign-in")) {
  addEventListener("hashchange", () => prepareSignIn(one("#sign-in")));
  prepareSignIn(one("#sign-in"));
} else if (one("#count")) {
  folder(new URL(".", location.href).pathname);
  follow(one("#count"));
}
