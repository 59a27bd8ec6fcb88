/** The colours that the window offers for a connection. */
export const colours = {
  grey: '#8b93a1',
  red: '#e0483e',
  orange: '#e8862d',
  yellow: '#d9b021',
  green: '#35a365',
  blue: '#3f7bf0',
  purple: '#9461e0',
};

/** Turns a stored colour into CSS. The command line can also store a hex code. */
export function paint(colour = ''): string {
  if (/^#[\da-f]{3,8}$/i.test(colour)) return colour;
  return Object.hasOwn(colours, colour) ? colours[colour as keyof typeof colours] : colours.grey;
}
