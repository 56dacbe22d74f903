// Joins a port to a socket file, which is how a connection enters or leaves a private network namespace.
const { connect, createServer } = require('node:net');

function relay(from, to) {
  return createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ ...to, allowHalfOpen: true });
    near.on('error', () => far.destroy()).pipe(far);
    far.on('error', () => near.destroy()).pipe(near);
  }).listen(from);
}

module.exports = { relay };
if (require.main === module) for (const [from, to] of JSON.parse(process.argv[2])) relay(from, to);
