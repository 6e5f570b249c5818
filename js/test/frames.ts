import { Connection } from "../src/model/connection";

export function span(id, fields = {}) {
  return {
    seq: 1,
    time: 0,
    cell: null,
    id,
    parent: null,
    name: id,
    kind: "step",
    end: null,
    failed: false,
    ...fields,
  };
}

export function columns(rows) {
  const names = Object.keys(rows[0] ?? {});
  return Object.fromEntries(names.map((name) => [name, rows.map((row) => row[name])]));
}

export function frame(
  after,
  number,
  { run = "r", status = "running", details = [], ...rows } = {},
) {
  const tables = ["spans", "events", "memory", "recalls", "versions", "cells", "ui"];
  const seqs = Object.values(rows)
    .flat()
    .map((row) => row.seq);
  return {
    type: "frame",
    after,
    number,
    now: Date.now(),
    head: { run: { id: run, status }, last_seq: Math.max(0, ...seqs), last_time: 500 },
    ...Object.fromEntries(tables.map((name) => [name, columns(rows[name] ?? [])])),
    details,
    texts: [],
    messages: [],
    turns: [],
    outcomes: {},
  };
}

export function host(extras = {}) {
  const sent = [];
  return {
    peer: "the test",
    connect: () => () => {},
    send: (request) => sent.push(request),
    sent,
    ...extras,
  };
}

export const connect = (extras) => new Connection(host(extras));
