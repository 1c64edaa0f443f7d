// Reads a JSON list of Markdown texts. Writes each one's HTML from other people's renderers, with raw
// HTML and the linking of bare addresses turned on.
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const require = createRequire(`${process.env.NODE_MODULES}/`);
const { marked } = require("marked");
const MarkdownIt = require("markdown-it");

const markdownIt = new MarkdownIt({ html: true, linkify: true });
markdownIt.linkify.set({ fuzzyLink: true, fuzzyEmail: true, fuzzyIP: true });
markdownIt.validateLink = () => true;

const texts = await json(process.stdin);
const pages = {
  "markdown-it": texts.map((text) => markdownIt.render(text)),
  marked: texts.map((text) => marked.parse(text, { gfm: true })),
};
process.stdout.write(JSON.stringify(pages));
