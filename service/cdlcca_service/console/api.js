// Calls the HTTP API. Paths are relative, so the console also works under a proxy's prefix.

import { currentKey } from "./key.js";

const PATIENCE_MS = 30_000;

/** `status` is 0 when the service itself gave no answer. */
export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

let keyRefused = () => {};

export function onKeyRefused(handler) {
  keyRefused = handler;
}

export function get(path, query, signal) {
  const search = String(new URLSearchParams(query));
  return call("GET", search ? `${path}?${search}` : path, undefined, signal);
}

export function send(method, path, body, signal) {
  return call(method, path, JSON.stringify(body), signal);
}

export const post = (path, body, signal) => send("POST", path, body, signal);

/** For an admin route that a view can do without: null if the key is the API key. */
export async function ifAdmin(answer) {
  try {
    return await answer;
  } catch (error) {
    if (error.status === 403) return null;
    throw error;
  }
}

async function call(method, url, body, signal) {
  const key = currentKey();
  let reply, answer;
  try {
    reply = await fetch(url, {
      method,
      body,
      headers: {
        Authorization: `Bearer ${asHeader(key)}`,
        ...(body && { "Content-Type": "application/json" }),
      },
      cache: "no-store",
      signal: AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), signal].filter(Boolean)),
    });
    answer = reply.status === 204 ? null : await reply.json();
  } catch {
    signal?.throwIfAborted();
    throw new ApiError(0, "The service is not answering.");
  }
  if (reply.ok) return answer;
  if (reply.status === 401 && key === currentKey()) keyRefused();
  throw new ApiError(reply.status, answer?.detail ?? `The answer had the status ${reply.status}.`);
}

/** A header takes bytes. Any other character would make `fetch` fail as if the service were away. */
function asHeader(key) {
  return Array.from(new TextEncoder().encode(key), (byte) => String.fromCharCode(Math.max(byte, 32))).join(
    "",
  );
}
