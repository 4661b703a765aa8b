/** Makes a reader of server-sent events, which takes text cut anywhere and gives the data of each event it completes. */
export function eventReader(): (chunk: string) => string[] {
  let partial = '';
  let data: string[] = [];
  return (chunk) => {
    const lines = (partial + chunk).split(/\r?\n/);
    partial = lines.pop() ?? '';
    const events: string[] = [];
    for (const line of lines) {
      if (line.startsWith('data:')) data.push(line.replace(/^data: ?/, ''));
      if (line !== '' || data.length === 0) continue;
      events.push(data.join('\n'));
      data = [];
    }
    return events;
  };
}
