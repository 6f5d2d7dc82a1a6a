// Asks the service.

const PATIENCE_MILLISECONDS = 20_000;

/** The response. A refusal is an error that has the service's words and its `status`. */
export async function ask(route, parameters = {}) {
  // A relative address would inherit a password that the page's own was given, and be refused.
  const url = new URL(`api/${route}`, location.origin + location.pathname);
  url.search = new URLSearchParams(parameters);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `status ${response.status}` }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const askJson = async (route, parameters) => (await ask(route, parameters)).json();
