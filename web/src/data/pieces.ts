// Gets a named piece from the file that the page is in, or else from `clscope view`.

const isFile = document.getElementById("summary") !== null;

export const LEFT_OUT = "left out to keep this file small. `clscope view` shows everything.";

export const isLeftOut = (name: string) => isFile && document.getElementById(name) === null;

function embedded(name: string): Response {
  const text = atob(document.getElementById(name)?.textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream);
}

async function served(name: string): Promise<Response> {
  const response = await fetch(name).catch(() => {
    throw new Error("`clscope view` does not answer. Start it again, and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function piece<T>(name: string): Promise<T> {
  if (isLeftOut(name)) throw new Error(`This was ${LEFT_OUT}`);
  return (await (isFile ? embedded(name) : await served(name)).json()) as T;
}
