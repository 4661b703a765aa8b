/** The console's look. Buttons ignore a press for a moment, since one that was meant for the last page may be on its way. */
export const STYLE = `
:root{color-scheme:light dark;--page:#f6f6f3;--surface:#fff;--sunken:#f0f0ec;--line:#e2e2dc;--edge:#c6c7c0;--ink:#1c2321;
--quiet:#5b6461;--accent:#136a60;--on-accent:#fff;--accent-wash:#e6f3f0;--good:#1b6534;--good-wash:#e6f4e9;--warn:#7a4d00;
--warn-wash:#fcf2da;--bad:#a12622;--bad-wash:#fcebe9;--busy:#22558f;--busy-wash:#e8f0fa}
@media (prefers-color-scheme:dark){:root{--page:#121615;--surface:#1b201f;--sunken:#252b2a;--line:#2d3533;--edge:#4b5553;
--ink:#e8ecea;--quiet:#a0aba7;--accent:#63cdbd;--on-accent:#08211d;--accent-wash:#18322e;--good:#8fdba6;--good-wash:#1a3022;
--warn:#efc673;--warn-wash:#352b14;--bad:#f6a7a0;--bad-wash:#3b201e;--busy:#9fc5f5;--busy-wash:#1b2b3d}}
*{box-sizing:border-box;min-width:0;margin:0}
body{padding:clamp(.75rem,5vw,4rem) .75rem;background:var(--page);color:var(--ink);overflow-wrap:anywhere;
font:1rem/1.5 system-ui,-apple-system,'Segoe UI',Roboto,sans-serif;-webkit-text-size-adjust:100%}
main{max-width:40rem;margin:auto;padding:clamp(1rem,4vw,1.5rem);border:1px solid var(--line);border-radius:.75rem;background:var(--surface)}
main,form,.stack{display:flex;flex-direction:column;gap:1rem}
.tight,fieldset,[role=status]{display:flex;flex-direction:column;gap:.5rem}
[role=status]:empty{display:none}
:focus-visible{outline:2px solid var(--accent);outline-offset:2px}
header{display:flex;align-items:center;justify-content:space-between;gap:1rem}
h1{font-size:1.125rem}header h1{color:var(--accent);font-size:.875rem}
h2,.quiet,dl{color:var(--quiet);font-size:.875rem}h2{font-weight:600}
.text{overflow:clip;white-space:pre-wrap;unicode-bidi:plaintext}
.prompt,legend{font-size:1.125rem;font-weight:600;line-height:1.4}.long{font-size:1rem;font-weight:400;line-height:1.5}
pre{padding:.75rem;border-radius:.5rem;background:var(--sunken);font:.8125rem/1.6 ui-monospace,Menlo,Consolas,'Liberation Mono',monospace}
.pill{padding:.125rem .625rem;border-radius:1rem;background:var(--sunken);font-size:.8125rem;white-space:nowrap}
.note{padding:.625rem .75rem;border-radius:.5rem;background:var(--sunken)}
.good{background:var(--good-wash);color:var(--good)}.warn{background:var(--warn-wash);color:var(--warn)}
.bad{background:var(--bad-wash);color:var(--bad)}.busy{background:var(--busy-wash);color:var(--busy)}
.fault{color:var(--bad);font-size:.875rem;font-weight:600}
ol{display:flex;flex-wrap:wrap;gap:.5rem;padding:0;list-style:none}
li{flex:1 1 12rem;padding:.5rem .75rem;border:1px solid var(--line);border-radius:.5rem;font-size:.875rem}
li b{display:block}[aria-current]{border-color:var(--accent)}
dl{display:grid;grid-template-columns:max-content 1fr;gap:.125rem 1rem}dd{color:var(--ink)}
fieldset{margin-top:.5rem;padding:0;border:0}legend{margin-bottom:.5rem;padding:0}
.choice{display:flex;align-items:baseline;gap:.75rem;padding:.625rem .75rem;border:1px solid var(--line);border-radius:.5rem;cursor:pointer}
.choice:has(:checked){border-color:var(--accent);background:var(--accent-wash)}
.choice input{flex:none;accent-color:var(--accent)}.choice small{display:block}
.field{display:block;width:100%;min-height:2.75rem;padding:.5rem .75rem;border:1px solid var(--edge);border-radius:.5rem;
background:var(--surface);color:var(--ink);font:inherit;font-size:1rem;resize:vertical}
label .field{margin-top:.25rem}[aria-invalid]{border-color:var(--bad)}
.buttons{display:flex;flex-wrap:wrap;gap:1rem}
button,summary{min-height:2.75rem;padding:.625rem 1.25rem;border:1px solid var(--edge);border-radius:.5rem;background:var(--surface);
color:inherit;font:inherit;font-size:.9375rem;font-weight:600;cursor:pointer;animation:arm .6s}
@keyframes arm{from,to{pointer-events:none}}
.primary{border-color:var(--accent);background:var(--accent);color:var(--on-accent)}
.danger{border-color:var(--bad);color:var(--bad)}
details{margin-top:.5rem;padding-top:1.5rem;border-top:1px solid var(--line)}
summary{display:block;width:fit-content}summary::-webkit-details-marker{display:none}
[open] summary{margin-bottom:1rem;background:var(--sunken)}
@media (max-width:30rem){.buttons button{flex:1 1 100%}}`;
