// Every request carries its token in a header, and never a cookie.

const AWAY = "We cannot reach the shop right now.";

export class Refusal extends Error {
  // A status of 0 means that no answer came.
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  get isPassing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

// With a body it is a POST. Resolves to JSON, or to a Blob for a photo.
export async function call(path, { token, body } = {}) {
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  if (token) headers.Authorization = `Bearer ${encodeURI(token)}`;
  let response, answer;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      body: isFile ? body : JSON.stringify(body),
      headers,
      credentials: "omit",
      signal: AbortSignal.timeout(isFile ? 180_000 : 20_000),
    });
    answer = await (response.headers.get("Content-Type")?.includes("json") ? response.json() : response.blob());
  } catch {
    throw new Refusal(0, AWAY);
  }
  if (response.ok) return answer;
  if (answer.detail) throw new Refusal(response.status, answer.detail);
  // The answer is a proxy's, not ours.
  throw response.status === 413 ? new Refusal(413, "That is too large to send.") : new Refusal(0, AWAY);
}
