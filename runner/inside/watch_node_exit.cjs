// Records that starter code ended a Node process of the verifier's with status 0, for runner/verdict/early_exits.py.
//
// Every Node in the sandbox preloads this. It prints nothing and throws nothing.
'use strict';

const EXITS = '/run/lock/.scar-exits';
// Taken now, since a test may mock them.
const { appendFileSync, readFileSync } = require('fs');
const isInline = process._eval !== undefined || [undefined, '-'].includes(process.argv[1]);
const entryFile = isInline ? '' : process.argv[1];
const INLINE_CODE = /^\[(?:eval|stdin)|\/\[eval\d*\]$/;

function quietly(action) {
  try {
    action();
  } catch (error) {
    // The exit goes unrecorded.
  }
}

function record(place) {
  const program = isInline ? 'inline JavaScript' : entryFile.split('/').pop();
  appendFileSync(EXITS, [process.pid, program, place].map((each) => String(each).replace(/\s+/g, ' ')).join('\t') + '\n');
}

// The innermost first.
function frames() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (error, sites) => sites, stackTraceLimit: 200 });
  const sites = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites.map((site) => ({
    file: decodeURI(site.getFileName() || '').replace(/^file:\/\//, ''),
    line: site.getLineNumber(),
    name: site.getFunctionName() || '',
  }));
}

function isLibrary(file) {
  return !INLINE_CODE.test(file) && (!/^\/(?:case|tmp)\//.test(file) || /\/(?:node_modules|\.scar)\//.test(file));
}

// The verifier, its helpers, and the tests.
function ownFiles() {
  return readFileSync('/case/.scar/own', 'utf8').split('\0').map((path) => '/case/' + path);
}

// Whether this process judges, and is not just a way to start the code under test.
function checks() {
  if (ownFiles().some((file) => file === entryFile || file in require.cache)) return true;
  if (!isInline) return !isLibrary(entryFile) && readFileSync(entryFile, 'utf8').includes('assert');
  return process._eval === undefined || /assert|throw|\bif\b|[=!]==?/.test(process._eval);
}

function recordExit() {
  const stack = frames();
  const callers = stack.filter((frame) => !isLibrary(frame.file));
  const own = ownFiles();
  const isVerifiers = (frame) => frame.file === entryFile || INLINE_CODE.test(frame.file) || own.includes(frame.file);
  if (callers.length === 0 || isVerifiers(callers[0])) return;
  const isLoading = stack.some((frame) => frame.name === 'require');
  if (isLoading || checks() || callers.some((frame) => own.includes(frame.file))) {
    record(`${callers[0].file}:${callers[0].line}`);
  }
}

// process.exit calls this last, with the status that its listeners have left.
const reallyExit = process.reallyExit;
process.reallyExit = function (status) {
  if (!(status % 256)) quietly(recordExit);
  return reallyExit.call(this, status);
};

// A failed assertion ends the verifier's program, but a handler can make the process exit 0 all the same.
const emit = process.emit;
process.emit = function (event, value) {
  const wasHeard = emit.apply(this, arguments);
  quietly(() => {
    const swallows = wasHeard && ['uncaughtException', 'unhandledRejection'].includes(event);
    const clearsStatus = event === 'exit' && value && process.exitCode === 0;
    if ((swallows || clearsStatus) && checks()) record(`a handler of ${event}`);
  });
  return wasHeard;
};
