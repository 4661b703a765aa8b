/** The mentions that wake every member, which no member may take as its handle. */
export const EVERYONE = ['all', 'everyone'];
