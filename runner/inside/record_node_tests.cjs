// Appends the result of each node:test test to a file, which runner/languages/records.py reads.
//
// Every Node in the sandbox preloads this. A reporter would be the public way, but adding one changes what is printed,
// and throws beside the verifier's own. So this finds the runner's Test class, which extends AsyncResource.
// It prints nothing, throws nothing, and is never on the stack while a test runs.
'use strict';

const RECORDS = '/run/lock/.scar-node-tests';
// Taken now, since a test may mock them.
const { openSync, readFileSync, writeSync, closeSync } = require('fs');
const { AsyncResource } = require('async_hooks');
const entryFile = process.argv[1] || '';

function quietly(action) {
  try {
    action();
  } catch (error) {
    // The test goes unrecorded.
  }
}

function escaped(field) {
  return String(field).slice(0, 500).replace(/\t/g, '\\t').replace(/\n/g, '\\n');
}

function record(...fields) {
  const line = [process.pid, ...fields].map(escaped).join('\t');
  const descriptor = openSync(RECORDS, 'a');
  try {
    writeSync(descriptor, line + '\n');
  } finally {
    closeSync(descriptor);
  }
}

function statusOf(test) {
  if (test.skipped || test.isTodo || test.expectFailure) return 'skipped';
  return test.passed ? 'passed' : 'failed';
}

// Not a suite, a hook, the root, or a whole file, which early versions of Node 18 make a plain test named by its path.
function isTest(test) {
  const isFile = process.execArgv.includes('--test') && test.name.startsWith('/');
  return ['Test', 'ItTest'].includes(test.constructor.name) && Boolean(test.parent) && !isFile;
}

function recordTest(test) {
  if (!isTest(test)) return;
  const lineage = [];
  for (let each = test; each.parent; each = each.parent) lineage.unshift(each);
  const names = lineage.map((each) => each.name);
  const firstSubtest = lineage.findIndex(isTest) + 1;
  const subtests = names.slice(firstSubtest).map((name) => ' > ' + name);
  record(statusOf(test), entryFile, names.slice(0, firstSubtest).join(' > '), subtests.join(''));
}

function testPrototypeOf(resource) {
  for (let each = resource; each; each = Object.getPrototypeOf(each)) {
    const extendsResource = Object.getPrototypeOf(each) === AsyncResource.prototype;
    if (extendsResource && each.constructor.name === 'Test' && each.postRun && each.report) return each;
  }
  return null;
}

function observeReports(prototype) {
  const original = prototype.report;
  prototype.report = function report(...args) {
    quietly(() => recordTest(this));
    return original.apply(this, args);
  };
}

// A file that the patch adds is no test, though `node --test` may take it for one.
quietly(() => {
  const added = readFileSync('/case/.scar/added', 'utf8').split('\0');
  if (!added.some((path) => entryFile === '/case/starter/' + path)) return;
  if (readFileSync(`/proc/${process.ppid}/cmdline`, 'utf8').split('\0').includes('--test')) process.exit(0);
});

// A getter sees the first test that runs, and unlike a wrapper leaves no frame in its stack traces.
quietly(() => {
  const method = 'runInAsyncScope';
  const original = Object.getOwnPropertyDescriptor(AsyncResource.prototype, method);
  Object.defineProperty(AsyncResource.prototype, method, {
    configurable: true,
    get() {
      quietly(() => {
        const prototype = testPrototypeOf(this);
        if (!prototype) return;
        Object.defineProperty(AsyncResource.prototype, method, original);
        observeReports(prototype);
      });
      return original.value;
    },
    set(value) {
      Object.defineProperty(this, method, { value, configurable: true, writable: true });
    },
  });
});
