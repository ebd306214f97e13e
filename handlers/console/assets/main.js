// Shows the section that the URL names, and keeps it up to date.

import { byId, fill } from './lib/dom.js';
import { currentPlace } from './lib/links.js';
import { activitySection } from './pages/activity.js';
import { gatewaysSection } from './pages/gateways.js';
import { locksSection } from './pages/locks.js';
import { nodesSection } from './pages/nodes.js';
import { sessionsSection } from './pages/sessions.js';
import { startIdentity } from './shell/identity.js';
import { startShortcuts } from './shell/keyboard.js';
import { follow, startLive } from './shell/live.js';
import { startTheme } from './shell/theme.js';

const sections = {
  nodes: nodesSection(),
  sessions: sessionsSection(),
  locks: locksSection(),
  gateways: gatewaysSection(),
  activity: activitySection(),
};

function route() {
  const place = currentPlace();
  const [name, section] = Object.entries(sections).find(([key]) => key === place.section) ?? [
    'nodes',
    sections.nodes,
  ];

  for (const link of byId('sections').querySelectorAll('a')) {
    const current = link.dataset.section === name;
    link.setAttribute('aria-current', current ? 'page' : 'false');
    if (current) document.title = `${name === 'nodes' ? place.subject : link.text} · pgkeeper`;
    if (current && name === 'nodes') link.hash = location.hash; // Leads back to the same node.
  }
  if (!section.element.isConnected) fill(byId('page'), section.element);
  section.open?.(place.subject);
  follow(section);
}

startTheme();
startShortcuts();
startIdentity(route);
addEventListener('hashchange', route);
route();
startLive();
