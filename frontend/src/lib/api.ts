// The only module that knows how the pages reach the backend.
export * from '../wailsjs/go/console/API';
export * from '../wailsjs/go/desktop/Window';
export type { admin, console as api, desktop, policy, storage } from '../wailsjs/go/models';
export { EventsOn } from '../wailsjs/runtime/runtime';
