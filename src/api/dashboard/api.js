// Calls to the server. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN = "lessor-token";
const PATIENCE_MS = 8000;
/** The Date header counts whole seconds, so it proves no smaller difference. */
const SKEW_NOTICED_MS = 3000;

let skewMs = 0;

/** The server's time, in milliseconds: this computer's clock may be wrong. */
export const now = () => Date.now() + skewMs;

/** The server answered, and said no. */
export class Refusal extends Error {
  /** @param {{status: number, detail: string}} problem */
  constructor({ status, detail }) {
    super(detail);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/**
 * Kept for this tab only.
 * @param {string | null} token
 */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN);
  else sessionStorage.setItem(TOKEN, token);
}

/**
 * @param {string} method @param {string} path @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body, token = sessionStorage.getItem(TOKEN)) {
  const impatience = new AbortController();
  setTimeout(() => impatience.abort(), PATIENCE_MS);
  const response = await fetch(path, {
    method,
    headers: token === null ? {} : { Authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: impatience.signal,
  });
  const skew = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skewMs = Math.abs(skew) > SKEW_NOTICED_MS ? skew : 0;
  if (response.ok) return response.json();
  if (response.headers.get("Content-Type") === "application/problem+json") {
    throw new Refusal(await response.json());
  }
  throw new Error(`Something other than lessor answered ${response.status}.`);
}

/** @param {string} path */
export const get = (path) => call("GET", path);
