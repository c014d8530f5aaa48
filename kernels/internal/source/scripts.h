// A backtest that replays a table of requests, and hears no reports.
#pragma once

#include "backtest.h"
#include "resting.h"
#include "sleepers.h"

template <class V> struct Script {
  struct Entry : Resting {
    u8 tif;
  };

  Link link;
  // Requests are sent one at a time: the latest is script[link.sent - 1].
  bool flying;
  i32 count;
  // In order of service: buys, then best price, then oldest.
  Entry resting[V::kOrders];

  FXT_FN const Request& latest(const Launch& job) const { return job.script[link.sent - 1]; }

  FXT_FN bool inFlight(const Context<V>& c, i64 now) {
    if (!flying && link.sent < c.job.scriptLength && c.job.script[link.sent].sent <= now) {
      const Request& request = c.job.script[link.sent];
      request.arrival == kAfterLatency ? link.send(c.row, request.sent) : link.sendToArrive(request.arrival);
      flying = true;
    }
    return flying;
  }

  // quietUntil is the last exchange time at which no request is to be sent or to arrive. One whose arrival is given
  // comes before the events of that time.
  FXT_FN i64 quietUntil(const Launch& job) const {
    if (flying) return link.lastArrival - (latest(job).arrival != kAfterLatency);
    return link.sent < job.scriptLength ? job.script[link.sent].sent - 1 : kForever;
  }

  // receive has the latest request meet the book of an event. It returns the order if that comes to rest.
  FXT_FN Resting* receive(const Context<V>& c, Backtest<V>& backtest, i64 event) {
    const Request request = latest(c.job);
    flying = false;
    Entry order{{{request.order, 0, 0, request.side}}, request.market && request.tif != kFOK ? u8(kIOC) : request.tif};
    if (request.action != kNew && !amend(request, order)) return nullptr;
    order.price = request.action == kNew && request.market ? anyPrice(order.side) : request.price;
    order.remaining = i32(request.lots);
    ++backtest.ledger.outcome.orders;
    if (!isOpenAt(c.job, c.day, event)) return nullptr;
    if (order.tif == kPostOnly && order.crosses(c.job.touches[event])) return nullptr;
    if (order.tif == kFOK && backtest.availableTo(c.job, order, event) < order.remaining) return nullptr;
    backtest.catchUpAndTake(c, order, link.lastArrival, event, false);
    if (order.remaining == 0 || order.tif == kIOC) return nullptr;
    if (count < V::kOrders) return insert(order);
    backtest.overflowed = true;
    return nullptr;
  }

  // amend cancels or modifies, and returns true if that leaves a replacement to place.
  FXT_FN bool amend(const Request& request, Entry& replacement) {
    FXT_ROLLED
    for (int at = 0; at < count; ++at) {
      if (resting[at].id != request.order) continue;
      const bool replaces = resting[at].amend(request.price, request.action == kCancel ? 0 : i32(request.lots));
      replacement = resting[at];
      if (replacement.remaining == 0) remove(at);
      return replaces;
    }
    return false;
  }

  FXT_FN Resting* insert(const Entry& order) {
    int at = count++;
    FXT_ROLLED
    for (; at > 0; --at) {
      const Order& other = resting[at - 1];
      if (other.side < order.side || (other.side == order.side && other.reaches(order.price))) break;
      resting[at] = resting[at - 1];
    }
    return &(resting[at] = order);
  }

  FXT_FN void remove(int at) {
    --count;
    FXT_ROLLED
    for (int k = at; k < count; ++k) resting[k] = resting[k + 1];
  }

  FXT_FN void expire(const Context<V>& c, Backtest<V>& backtest, i64 now) {
    while (inFlight(c, now)) {
      if (link.lastArrival <= now) {
        receive(c, backtest, c.day.dayEnd - 1);
      } else {
        backtest.ledger.outcome.orders += latest(c.job).action == kNew;
        flying = false;
      }
    }
    link.lastArrival = count = 0;
    for (i64 k = link.sent; c.day.end == c.job.events && k < c.job.scriptLength; ++k) {
      backtest.ledger.outcome.orders += c.job.script[k].action == kNew;
    }
  }
};

template <class V> struct Scripts {
  struct State : Backtest<V> {
    Script<V> script;
  };
  using Shared = Page<1>;
  static constexpr int kLanes = 1;

  const Context<V>& c;
  Backtest<V>& backtest;
  Script<V>& script;
  i64 quietUntil;
  // An order that the other side has reached may fill at any event.
  bool crossed;

  static FXT_FN void run(const Context<V>& c, Shared& shared, State*, State& state, bool runs) {
    Scripts player{c, state, state.script, state.script.quietUntil(c.job), true};
    sleepThrough<false>(c.job, c.day, shared, player, runs);
  }

  static FXT_FN void closeDay(const Context<V>& c, State& state, i64 now) {
    state.script.expire(c, state, now);
    state.closeDay(c, now);
  }

  FXT_FN void enter(const Scene& scene) {
    FXT_ROLLED
    for (int at = 0; at < script.count; ++at) script.resting[at].enter(scene, scene.events);
  }

  FXT_FN Alarm doze(const Scene& scene) {
    Alarm alarm{crossed ? scene.block.tradable : 0, quietUntil, kForever};
    FXT_ROLLED
    for (int at = 0; at < script.count; ++at) {
      script.resting[at].template runAhead<true>(c.row, scene);
      alarm.events |= script.resting[at].stirs;
    }
    return alarm;
  }

  // step is the loop of the rules for the block's event k.
  FXT_FN void step(const Scene& scene, int k) {
    const i64 now = scene.sheet.times[k].exchange;
    for (; quietUntil < now; quietUntil = script.quietUntil(c.job)) {
      if (!script.inFlight(c, now) || script.quietUntil(c.job) >= now) continue;
      Resting* order = script.receive(c, backtest, scene.origin + k - 1);
      if (order) order->join(c.job, c.row, scene, k, backtest.taken[order->side]);
    }
    if (has(scene.block.tradable, k)) match(scene, k, now);
    backtest.markAt(c.job, scene.touchAt(k));
  }

  FXT_FN void match(const Scene& scene, int k, i64 now) {
    u32 left = scene.sheet.records[k].size;
    FXT_ROLLED
    for (int at = 0; at < script.count; ++at) {
      Resting& order = script.resting[at];
      const i32 lots = has(order.stirs, k) ? order.meet(c.job, c.row, scene, k, left) : 0;
      if (lots > 0) backtest.fill(c, order, now, lots, order.price, true);
      left -= lots;
    }
    crossed = false;
    FXT_ROLLED
    for (int at = 0; at < script.count; ++at) {
      Resting& order = script.resting[at];
      if (order.remaining > 0 && order.crosses(scene.touchAt(k))) {
        backtest.catchUpAndTake(c, order, now, scene.origin + k, true);
        crossed |= order.remaining > 0;
      }
      if (order.remaining == 0) script.remove(at--);
    }
  }
};
