export function warn(message: string): void {
  console.error(`parley: ${message}`);
}
