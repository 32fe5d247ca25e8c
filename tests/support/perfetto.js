// Perfetto's trace processor, in its WebAssembly build. Each line of input is {"load": PATH} or
// {"query": SQL}, and is answered by a line: {"rows": [...]} or {"error": TEXT}. An integer is
// {"integer": "DIGITS"}, since it may not fit in a double.
//
// usage: node perfetto.js DIRECTORY
"use strict";
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const vm = require("vm");

// The numbers of trace_processor.proto.
const RPC = { stream: 1, request: 2, trace: 101, query: 103, appended: 201, result: 203 };
const METHOD = { append: 1, finish: 2, query: 3 };
const RESULT = { column: 1, error: 2, batch: 3 };
const BATCH = { types: 1, integers: 2, reals: 3, strings: 5 };
const CELL = { integer: 2, real: 3, string: 4 };

function varint(number) {
  const low = number % 128;
  return number < 128 ? [low] : [low + 128, ...varint((number - low) / 128)];
}

function field(number, bytes) {
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);
}

class Input {
  constructor(bytes = Buffer.alloc(0)) {
    this.bytes = bytes;
    this.at = 0;
  }

  integer() {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = this.bytes[this.at++];
      value |= BigInt(byte % 128) << shift;
      if (byte < 128) return value;
    }
  }

  take(size) {
    this.at += size;
    return this.bytes.subarray(this.at - size, this.at);
  }
}

// The values of one field of a message that has only varints and bytes.
function values(message, wanted) {
  const input = new Input(message);
  const found = [];
  while (input.at < input.bytes.length) {
    const tag = Number(input.integer());
    const value = tag % 8 === 0 ? input.integer() : input.take(Number(input.integer()));
    if (tag >> 3 === wanted) found.push(value);
  }
  return found;
}

function cellsOf(batch) {
  const part = (name) => values(batch, BATCH[name])[0];
  const integers = new Input(part("integers"));
  const reals = new Input(part("reals"));
  const strings = String(part("strings")).split("\0").values();
  return Array.from(part("types") ?? [], (type) => {
    if (type === CELL.integer) return { integer: String(BigInt.asIntN(64, integers.integer())) };
    if (type === CELL.real) return reals.take(8).readDoubleLE();
    return type === CELL.string ? strings.next().value : null;
  });
}

// The engine is a web worker's script. It fetches its module, and then talks through a port.
async function startEngine(directory) {
  const module = fs.readFileSync(path.join(directory, "trace_processor.wasm"));
  const worker = { console: new console.Console(process.stderr), TextDecoder, performance, setTimeout, importScripts() {} };
  Object.assign(worker, { self: worker, Uint8Array });
  worker.location = { href: "" };
  worker.crypto = { getRandomValues: (array) => array.fill(4) };
  worker.XMLHttpRequest = class {
    open() {}
    send() {
      Object.assign(this, { status: 200, response: module });
      this.onload?.();
    }
  };
  vm.runInNewContext(fs.readFileSync(path.join(directory, "engine_bundle.js"), "utf8"), worker);

  const output = [];
  const port = { postMessage: (bytes) => output.push(Buffer.from(bytes)) };
  const call = (method, argument = Buffer.alloc(0)) => {
    const request = Buffer.concat([Buffer.from([RPC.request * 8, method]), argument]);
    port.onmessage({ data: field(RPC.stream, request) });
    return values(Buffer.concat(output.splice(0)), RPC.stream);
  };
  // It is ready once it has nothing left to do.
  await new Promise((resolve) => process.once("beforeExit", () => setImmediate(resolve)));
  worker.onmessage({ data: port });
  return call;
}

function check(message) {
  const [error] = values(message, RESULT.error);
  if (error?.length) throw new Error(String(error));
}

// Appending to a trace that was finished begins a new one.
function load(call, trace) {
  const [reply] = call(METHOD.append, field(RPC.trace, fs.readFileSync(trace)));
  check(values(reply, RPC.appended)[0]);
  call(METHOD.finish);
  return [];
}

function query(call, text) {
  const replies = call(METHOD.query, field(RPC.query, field(1, Buffer.from(text))));
  const results = replies.flatMap((each) => values(each, RPC.result));
  results.forEach(check);
  const width = values(results[0], RESULT.column).length;
  const cells = results.flatMap((result) => values(result, RESULT.batch)).flatMap(cellsOf);
  const rows = [];
  for (let at = 0; at < cells.length; at += width) rows.push(cells.slice(at, at + width));
  return rows;
}

async function main(directory) {
  const call = await startEngine(directory);
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const order = JSON.parse(line);
    try {
      const rows = order.load ? load(call, order.load) : query(call, order.query);
      console.log(JSON.stringify({ rows }));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error) }));
    }
  }
}

main(process.argv[2]);
