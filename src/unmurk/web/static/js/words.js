// Numbers, names and causes as the page words them.

const TITLES = { "ccl-net": "CCL-Net", "ccl-net-fast": "CCL-Net fast", "uw-cvgan": "UW-CVGAN", mlle: "MLLE" };

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const methodTitle = (name) => TITLES[name] ?? capitalised(name);

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const baseName = (path) => path.split("/").at(-1);

export function clock(seconds, decimals = 0) {
  const whole = Number(seconds.toFixed(decimals));
  return `${Math.floor(whole / 60)}:${(whole % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}
