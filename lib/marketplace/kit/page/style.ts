export const STYLE = `
:root { color-scheme: light dark; --page: #fff; --panel: #f5f7fa; --line: #d9dfe7; --ink: #17202c; --soft: #515d6e;
  --accent: #1f54c4; --tint: #e9f0fe; --warning: #fff6dd; --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #10151c; --panel: #181f29; --line: #303b4a; --ink: #e4e9f0; --soft: #a3afbf; --accent: #8db4ff;
    --tint: #1a2843; --warning: #362c10 }
}
* { box-sizing: border-box }
body { margin: 0 auto; padding: 0 1.25rem 5rem; max-width: 76rem; background: var(--page); color: var(--ink);
  font: 1rem/1.6 system-ui, -apple-system, "Segoe UI", "Liberation Sans", sans-serif; overflow-wrap: break-word }
h1 { margin: 0; font-size: clamp(1.9rem, 5vw, 2.6rem); line-height: 1.15; letter-spacing: -.02em }
h2 { margin: 0 0 1rem; padding-top: 1.5rem; border-top: 1px solid var(--line); font-size: 1.45rem; letter-spacing: -.01em }
h3 { margin: 2rem 0 .5rem; font-size: 1.1rem }
section { margin-top: 2.5rem }
section:first-child { margin-top: 1.5rem }
a { color: var(--accent); text-underline-offset: .15em }
li { margin: .3rem 0 }
code { font-family: var(--mono); font-size: .875em }
:is(p, li, strong) > code { display: inline-block; max-width: 100%; padding: 0 .3em; border-radius: 4px; background: var(--panel) }
:focus-visible, .picker label:has(:focus-visible) { outline: 2px solid var(--accent); outline-offset: 2px }
.visually-hidden, .picker input { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }
html:not(.scripted) :is(.picker, .search, button, .fields input) { display: none }

header { padding-top: 2.5rem }
.zone > p { margin: 0 0 .5rem; color: var(--soft); font-size: .85rem; font-weight: 700 }
.kicker, legend, .tag { margin: 0 0 .5rem; padding: 0; color: var(--soft); font-size: .75rem; font-weight: 700;
  letter-spacing: .07em; text-transform: uppercase }
.kicker, .tag { color: var(--accent) }
.summary { margin: .6rem 0 1rem; color: var(--soft); font-size: 1.15rem }
.facts { display: flex; flex-wrap: wrap; gap: .4rem; margin: 0; padding: 0; list-style: none }
.facts li { margin: 0; padding: .1rem .7rem; border: 1px solid var(--line); border-radius: 1rem; font-size: .85rem }
.draft { margin-top: 1rem; padding: .6rem 1rem; border-radius: 8px; background: var(--warning); font-size: .9rem }
.draft p { margin: 0 }

nav { margin-top: 1.5rem; font-size: .9rem }
nav ol { margin: 0; padding: 0; list-style: none; columns: 2 }
nav li { margin: 0; break-inside: avoid }
nav a { display: block; padding: .3rem .7rem; border-left: 2px solid var(--line); color: var(--soft); text-decoration: none }
nav a:hover, nav a[aria-current] { border-color: var(--accent); color: var(--accent) }
.picker { margin: 0 0 1.25rem; padding: 0; border: 0; min-width: 0 }
.picker div { display: flex; padding: 3px; border: 1px solid var(--line); border-radius: 8px; background: var(--panel) }
.picker label { position: relative; flex: 1; padding: .25rem; border-radius: 6px; font-weight: 600; text-align: center; white-space: nowrap; cursor: pointer }
.picker label:has(:checked) { background: var(--accent); color: var(--page) }
[data-protocol] { margin: 1.5rem 0; padding-left: 1rem; border-left: 2px solid var(--accent) }

pre { margin: 1rem 0; padding: .9rem 1rem; max-height: 32rem; overflow: auto; border: 1px solid var(--line); border-radius: 8px;
  background: var(--panel); font-size: .825rem; line-height: 1.55 }
pre code { font-size: inherit }
.command { display: flex; align-items: start; margin: 1rem 0; border: 1px solid var(--line); border-radius: 8px; background: var(--panel) }
.command pre { flex: 1; margin: 0; border: 0 }
.answer { border-style: dashed; background: none; white-space: pre-wrap }
var { border-radius: 3px; background: var(--tint); color: var(--accent); font-style: normal }
button, .file { padding: .25rem .7rem; border: 1px solid var(--line); border-radius: 6px; background: var(--page);
  color: var(--accent); font: inherit; font-size: .85rem; font-weight: 600; text-decoration: none; cursor: pointer }
button { margin: .55rem }
button:hover, .file:hover { border-color: var(--accent) }
.file { padding-block: .1rem; white-space: nowrap }
.file::before { content: "↓ " / "" }

.table { margin: 1rem 0; overflow: auto; border: 1px solid var(--line); border-radius: 8px }
.long { max-height: 80vh }
table { width: 100%; border-collapse: collapse; font-size: .9rem; line-height: 1.5 }
table:has(th:nth-child(3)) { min-width: 36rem }
th, td { padding: .55rem .8rem; text-align: left; vertical-align: top }
th { position: sticky; top: 0; background: var(--panel); white-space: nowrap }
td { min-width: 6rem; border-top: 1px solid var(--line) }
td > code { white-space: nowrap }
td > .wraps { display: inline-block; min-width: 14rem; white-space: normal; overflow-wrap: anywhere }
td:has(~ td > .wraps):not(:has(code)) { min-width: 12rem }
.fields { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(15rem, 100%), 1fr)); gap: 1rem }
.fields label { display: flex; flex-direction: column; gap: .15rem }
.fields code { font-weight: 700 }
.fields span { flex: 1; color: var(--soft); font-size: .85rem; line-height: 1.4 }
.fields input, .search input { padding: .45rem .6rem; border: 1px solid var(--soft); border-radius: 6px; background: var(--page);
  color: inherit; font: .9rem var(--mono) }
::placeholder { color: var(--soft) }
.search { display: flex; gap: .8rem; align-items: center; font-size: .9rem }
.search input { flex: 1; min-width: 0 }

.diagram { display: grid; gap: .75rem; margin: 1.25rem 0 }
.zone { padding: .8rem 1rem 1rem; border: 1px dashed var(--soft); border-radius: 12px }
.inside { border: 1px solid var(--line); background: var(--panel) }
.diagram :is(ol, ul) { display: flex; flex-wrap: wrap; gap: .6rem; margin: 0; padding: 0; list-style: none }
.diagram li { position: relative; flex: 1 1 8rem; min-width: 0; margin: 0; padding: .55rem .8rem; border: 1px solid var(--line);
  border-radius: 8px; background: var(--page); font-size: .9rem; line-height: 1.4 }
.diagram span { display: block; color: var(--soft); font-size: .8rem }
.diagram .optional { border: 1px dashed var(--soft) }
.diagram .product { border-color: var(--accent); background: var(--tint); box-shadow: 0 0 0 1px var(--accent) }
.diagram .path { flex-flow: column; gap: 1.75rem }
.path li { flex-basis: auto }
.diagram .uses { position: relative; margin-top: 1.75rem; padding: .6rem; border: 1px solid var(--line); border-radius: 10px }
.inside + .zone:has(.product) { position: relative; margin-top: 1rem }
.path li + li::before, .uses::before, .inside + .zone:has(.product)::before { content: "↓" / ""; position: absolute; top: -1.75rem; left: calc(50% - 1rem); width: 2rem;
  color: var(--accent); font-size: 1.2rem; line-height: 1.75rem; text-align: center }

@media (width < 40rem) {
  .command { flex-direction: column; align-items: stretch }
  .command pre { flex: auto }
  button { align-self: end; margin-top: 0 }
  :is(p, li, strong) > code { display: inline }
}
@media (min-width: 40rem) {
  .diagram .path { flex-flow: row; gap: 2rem }
  .path li { flex-basis: 0 }
  .path li + li::before { content: "→" / ""; top: calc(50% - .9rem); left: -2rem }
  .uses::before { left: 83% }
  .inside + .zone:has(.product)::before { left: 73% }
}
@media screen and (min-width: 60rem) {
  body { display: grid; grid-template-columns: 15rem minmax(0, 1fr); column-gap: 3.5rem; padding-inline: 2rem }
  nav { position: sticky; top: 0; grid-area: 1 / 1 / 3; max-height: 100vh; margin: 0; padding: 2.5rem 4px 1rem; overflow: auto }
  nav ol { columns: 1 }
}
@media screen { .other { display: none } }
@media print {
  :root { color-scheme: light; font-size: 10pt }
  nav, button, .search, .fields input { display: none }
  pre, .table { max-height: none; overflow: visible; white-space: pre-wrap }
  .table { white-space: normal }
  td > code { white-space: normal }
  td > code, pre { overflow-wrap: anywhere }
  h2, h3 { break-after: avoid }
  tr, .diagram { break-inside: avoid }
}
`;
