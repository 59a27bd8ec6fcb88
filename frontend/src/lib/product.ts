/** A name that no language translates. */
export const productName = 'Drawbridge';
