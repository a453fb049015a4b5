"use strict";

const $ = id => document.getElementById(id);

// Makes an HTML element. A string among the children becomes text, and is never parsed as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const pairOf = field => field.split(/=(.*)/s, 2);
const clamp = (n, least, most) => Math.max(least, Math.min(n, most));
const threeDigits = n => String(+n.toPrecision(3));
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;

function scaled(value, step, units) {
  let i = 0;
  for (; value >= step && i < units.length - 1; i++) value /= step;
  return `${value < 1000 ? threeDigits(value) : Math.round(value)} ${units[i]}`;
}

const durationText = ns => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const bytesText = n => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

// Formats a time in seconds, as cleat log does, with enough digits to tell it from a time one step later.
const momentText = (ns, step) => `${(ns / 1e9).toFixed(clamp(9 - Math.floor(Math.log10(step)), 0, 9))} s`;

// Rounds n up to the next of 1, 2, 5, 10, 20, 50 and so on.
function roundStep(n) {
  const power = 10 ** Math.floor(Math.log10(n));
  return power * [1, 2, 5, 10].find(factor => power * factor >= n);
}
