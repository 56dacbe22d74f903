// The floor: no validation, limits or log.
require('node:http')
  .createServer((request, response) => {
    let body = '';
    request.on('data', (chunk) => (body += chunk));
    request.on('end', () => {
      const summary = JSON.parse(body).input.text.trim().split(/\s+/, 8).join(' ');
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ output: { summary } }));
    });
  })
  .listen(8080);
