// Bundles the viewer into the report crate, where it is committed so that installing needs no Node.
// `--check` only says whether the committed bundle is current; `--tests` bundles the tests instead.
import { build } from "esbuild";
import { compileFromFile } from "json-schema-to-typescript";
import { readFileSync, writeFileSync } from "node:fs";

const options = { additionalProperties: false, bannerComment: "// Generated from schema.json." };
writeFileSync("src/data/generated.ts", await compileFromFile("schema.json", options));

if (process.argv.includes("--tests")) {
  await build({
    entryPoints: ["test/run.ts", "test/measure.ts", "test/screenshot.ts"],
    outdir: "out",
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    sourcemap: "inline",
  });
} else {
  const check = process.argv.includes("--check");
  const { outputFiles = [] } = await build({
    entryPoints: [
      { in: "src/main.ts", out: "page" },
      { in: "src/style/index.css", out: "page" },
    ],
    outdir: "../crates/report/src/viewer/bundle",
    bundle: true,
    minify: true,
    lineLimit: 2000,
    target: ["chrome111", "firefox115", "safari16.4"],
    banner: { js: "/* Generated from web/src. */", css: "/* Generated from web/src. */" },
    write: !check,
  });
  for (const { path, text } of outputFiles) {
    if (readFileSync(path, "utf8") === text) continue;
    console.error(`${path} is out of date: run \`npm run build\` in web/ and commit it`);
    process.exitCode = 1;
  }
}
