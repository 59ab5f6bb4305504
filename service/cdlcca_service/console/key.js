// Keeps the key for this tab alone.

const NAME = "cdlcca-key";
const IN_ADDRESS = "#key=";

let key = stored(() => sessionStorage.getItem(NAME));

export const currentKey = () => key;

export function keepKey(given) {
  key = given.trim().replace(/^.*CDLCCA_(ADMIN|API)_KEY=/s, ""); // what `cdlcca keys` prints will do
  stored(() => sessionStorage.setItem(NAME, key));
}

export function forgetKey() {
  key = null;
  stored(() => sessionStorage.removeItem(NAME));
}

/** A fragment is never sent to a server. Replacing it keeps the key from the Back button too. */
export function takeKeyFromAddress() {
  if (!location.hash.startsWith(IN_ADDRESS)) return;
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  history.replaceState(null, "", location.pathname);
  keepKey(given);
}

/** Where the browser forbids storage, the key lasts until the page is reloaded. */
function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
