// Values in a template become nodes and never markup, so users' text stays text.
import htm from "htm";
import { h } from "preact";

export const html = htm.bind(h);
