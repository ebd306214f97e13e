// Light or dark: as the system is, until the user chooses the other.

import { byId } from '../lib/dom.js';

const STORAGE_KEY = 'pgkeeper-theme';

export function startTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem(STORAGE_KEY) ?? '';

  byId('theme').addEventListener('click', () => {
    const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
    const chosen = (dataset.theme || system) === 'dark' ? 'light' : 'dark';
    dataset.theme = chosen === system ? '' : chosen;
    localStorage.setItem(STORAGE_KEY, dataset.theme);
  });
}
