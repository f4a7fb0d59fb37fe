// Requests, and the event stream.

export class Unauthorized extends Error {}

async function request(path, options = {}) {
  const headers = { authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  throw new (response.status === 401 ? Unauthorized : Error)((await response.json()).error);
}

export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return (await request(`${path}?${new URLSearchParams(given)}`)).json();
}

export async function post(path, body = {}) {
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
}

/** `EventSource` cannot send a token. Each reconnection begins with a `connected` event. */
export async function follow(hear) {
  for (;;) {
    try {
      const reader = (await request("events")).body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop();
        for (const line of lines) if (line.startsWith("data: ")) hear(JSON.parse(line.slice(6)));
      }
    } catch (error) {
      if (error instanceof Unauthorized) throw error;
    }
    hear({ type: "disconnected" });
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}
