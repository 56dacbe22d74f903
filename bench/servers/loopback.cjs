// Preloaded into every server alike: whatever address it asks for, it gets the loopback port in BENCH_PORT.
const { Server } = require('node:net');

const listen = Object.getOwnPropertyDescriptor(Server.prototype, 'listen').value;
Server.prototype.listen = function (...args) {
  const callbacks = args.filter((arg) => typeof arg === 'function');
  return listen.call(this, Number(process.env.BENCH_PORT), '127.0.0.1', ...callbacks);
};
