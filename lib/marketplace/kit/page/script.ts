/** What the page does. Without it the guide is still whole: every protocol shows, and commands use shell variables. */
export const SCRIPT = String.raw`
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
document.documentElement.classList.add('scripted');

for (const button of all('.command button')) {
  button.addEventListener('click', async () => {
    const code = button.parentElement.querySelector('code');
    let outcome = 'Copied';
    try {
      await navigator.clipboard.writeText(code.textContent + '\n');
    } catch {
      getSelection().selectAllChildren(code);
      outcome = 'Selected';
    }
    button.textContent = document.querySelector('[role=status]').textContent = outcome;
    setTimeout(() => (button.textContent = 'Copy'), 1500);
  });
}

for (const input of all('.fields input')) {
  const slots = all('[data-set="' + input.name + '"], [data-use="' + input.name + '"]');
  const originals = slots.map((slot) => slot.textContent);
  input.addEventListener('input', () => {
    const value = input.value.trim();
    // Any other value is quoted once, where it is assigned, and stays a variable in the commands.
    const isPlain = /^\w[\w@%+=:,.\/-]*$/.test(value);
    const quoted = value && "'" + value.replaceAll("'", "'\\''") + "'";
    slots.forEach((slot, index) => {
      slot.textContent = isPlain ? value : (slot.dataset.set && quoted) || originals[index];
    });
  });
}

for (const choice of all('.picker input')) {
  const show = () => {
    for (const pane of all('[data-protocol]')) pane.classList.toggle('other', pane.dataset.protocol !== choice.value);
  };
  choice.addEventListener('change', show);
  if (choice.checked) show();
}

for (const search of all('.search')) {
  const rows = all('tbody tr', search.nextElementSibling).map((row) => [row, row.textContent.toLowerCase()]);
  search.addEventListener('input', ({ target }) => {
    for (const [row, words] of rows) row.classList.toggle('other', !words.includes(target.value.toLowerCase()));
  });
}

const reading = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      document.querySelector('nav [href="#' + target.id + '"]').ariaCurrent = isIntersecting ? 'location' : null;
    }
  },
  { rootMargin: '-30% 0px -70% 0px' },
);
for (const section of all('section')) reading.observe(section);
`;
