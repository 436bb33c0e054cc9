// Requests to the service. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN_KEY = "viewkeeper-token";

class ApiError extends Error {
  constructor(status, fault) {
    super(fault.cause);
    this.status = status;
    this.fault = fault;
  }
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (text) => sessionStorage.setItem(TOKEN_KEY, text),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

// Throws an ApiError for any status but success.
export async function request(path, signal) {
  const headers = token.get() === null ? {} : { Authorization: `Bearer ${token.get()}` };
  const response = await fetch(path, { headers, signal, cache: "no-store" });
  if (response.ok) return response;
  const fault = await response.json().catch(() => ({ cause: `the answer has status ${response.status}` }));
  throw new ApiError(response.status, fault);
}

export async function getJson(path, signal) {
  return (await request(path, signal)).json();
}

export function faultOf(error) {
  return error.fault ?? { cause: "the service does not answer", hint: "check that viewkeeper is still running" };
}

export function viewPath(view, part) {
  return `v1/views/${encodeURIComponent(view.name)}/${part}`;
}

// Keeps each number's digits: a double would round a bigint, and drop a decimal's scale.
export function parseExactly(text) {
  return JSON.parse(text, (_, value, context) => (typeof value === "number" ? JSON.rawJSON(context.source) : value));
}

// Yields the server-sent events of each piece that arrives, as {event, id, data}. EventSource cannot send a token.
export async function* readEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const blocks = (pending + piece.value).split("\n\n");
    pending = blocks.pop();
    const fields = (block) => [...block.matchAll(/(?:^|\n)(\w+): ?([^\n]*)/g)].map((match) => match.slice(1));
    yield blocks.map((block) => Object.fromEntries(fields(block)));
  }
}
