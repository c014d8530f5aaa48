// Steps and resets an environment in each lane. Mirrors agent.go and environments.go in core/sim.
#pragma once

#include "sim/episode.h"
#include "sim/simulate.h"

FXT_FN float valueAt(const Move& move, i64 at) {
  if (move.valueType == kOfFloat32) return static_cast<const float*>(move.values)[at];
  if (move.valueType == kOfFloat64) return float(static_cast<const double*>(move.values)[at]);
  if (move.valueType == kOfInt32) return float(static_cast<const i32*>(move.values)[at]);
  if (move.valueType == kOfInt64) return float(static_cast<const i64*>(move.values)[at]);
  return static_cast<const u8*>(move.values)[at];
}

FXT_FN Moment momentOf(const Move& move, const Run& c, Backtest& b, const Episode& e) {
  const bool between = !move.schedule.step.inEvents;
  const int event = b.next - 1;
  return Moment{event, between ? b.trader.latestUpdate(c, event, e.now) : -1, e.now - c.day.open, between};
}

FXT_FN void act(const Move& move, const Run& c, Backtest& b, Held& held, Episode& e, i64 environment) {
  const Moment at = momentOf(move, c, b, e);
  FXT_UNROLLED
  for (int k = 0; k < Strategy::kActions; ++k)
    c.step->answers[kStepActions + k] = valueAt(move, environment * Strategy::kActions + k);
  if (isTradable(move, at.event)) b.trader.call<kFnAct>(c, held, at);
  if (Strategy::kSchedules && at.between && b.trader.timer > e.now) b.trader.setTimer(c, e.now);
  moveToNextStep(move, e);
}

FXT_FN void observe(const Move& move, const Run& c, Backtest& b, Held& held, Episode& e) {
  const Moment at = momentOf(move, c, b, e);
  auto& n = c.first();
  i64 twiceGain = n.c.tables.outcome.twiceGain;
  if (!isOver(e)) {
    if (at.between) b.trader.lastTimer = e.now;
    b.trader.deliver(c, held, n, at, e.now);
    twiceGain = twiceGainAt(n.c, n.manager.known, twiceMarkAt(move, c.begin, at.event));
  }
  if (c.step->opens) twiceGain = 0;  // it has no reward, so a fill before it counts in the next
  double* answers = c.step->answers;
  answers[kStepIsFirst] = c.step->opens, answers[kStepLeft] = shareLeft(move, e);
  answers[kStepPnl] = double(twiceGain - e.twiceRewarded) / (2.0 * kMoneyScale), e.twiceRewarded = twiceGain;
  b.trader.call<kFnObserve, true>(c, held, at);
}

// runStep takes an episode to its next observation, which is its first if it opens. It returns whether it failed.
FXT_FN bool runStep(const Move& move, const Run& c, Saved& saved, Shared& shared, Held& held, Episode& e, i64 k) {
  AgentStep& step = *c.step;
  Backtest b{};
  if (c.hasRow) {
    if (step.opens) {
      b.openDay(c);
    } else {
      b = saved.backtest;
    }
    b.trader.setUp(c, held);
    const Fee fee = c.first().c.row.taker;
    step.answers[kStepFeePerLot] = fee.perLot / double(kMoneyScale), step.answers[kStepFeeBps] = fee.bps;
    step.answers[kStepLeft] = shareLeft(move, e);
    if (!step.opens) act(move, c, b, held, e, k);
    step.now = e.now, step.isBetween = !move.schedule.step.inEvents && !isOver(e);
  }
  advance(c, b, shared, held, c.hasRow ? int(e.until) : 0);
  if (!c.hasRow) return false;
  observe(move, c, b, held, e);
  b.trader.forgetUnread(), saved.backtest = b;
  return b.trader.faulted || c.first().c.tables.outcome.status != kComplete;
}

FXT_FN void startEpisode(const Move& move, Environment& own, i64 k) {
  if (move.isSeeded) own.draw = mix(move.seed + u64(k));
  drawEpisode(move, mix(own.draw++), own.episode);
  Day& day = own.episode.day;
  day.firstSegment = int(k), day.endsContract = 1, own.ended = false;
  move.ownSegments[k] = Segment{day.end, kNoSlot, kNoSlot};
  move.spans[3 * k] = own.episode.start - move.clockShift;
  move.spans[3 * k + 1] = day.begin, move.spans[3 * k + 2] = day.end;
}

// moveEnvironments goes round twice: for those that step, and then for those that start an episode.
FXT_FN void moveEnvironments(const Move& move, Shared& shared) {
  const i64 first = i64(blockIndex()) * kWarp;
  const bool exists = first + warpLane() < move.count;
  const i64 k = exists ? first + warpLane() : first;
  Environment& own = move.environments[k];
  Saved& saved = *reinterpret_cast<Saved*>(move.states + k * Strategy::kStateBytes);
  float* observation = move.observations + k * Strategy::kObservations;

  const bool steps = exists && !move.resets && !own.ended;
  bool opens = exists && !steps && (move.resets ? !move.values || valueAt(move, k) != 0 : move.autoreset != kDisabled);
  if (opens) move.terminated[k] = move.truncated[k] = false;
  if (opens || (exists && !steps && !move.resets)) move.rewards[k] = 0;
  FXT_ROLLED
  for (int round = 0; round < 2; ++round) {
    const bool runs = round == 0 ? steps : opens;
    if (!warpAny(runs)) continue;
    if (runs && round == 1) startEpisode(move, own, k);
    AgentStep step{};
    step.observation = observation, step.opens = round == 1;
    JointEquity joint{};
    Held held{};
    bool failed = false;
    // The first day serves a lane that does not run, whose own may never have been written.
    const Task task{{&step}, move, *(runs ? &own.episode.day : move.days), joint, Timeline{move, shared.events},
                    0,       runs};
    lendAll(Instruments{}, task, saved, shared, [&](const Instruments::References& instruments) FXT_LAMBDA {
      failed = runStep(move, Run{task, instruments}, saved, shared, held, own.episode, k);
    });
    FXT_ROLLED
    for (int at = 0; failed && at < Strategy::kObservations; ++at) observation[at] = 0;
    if (!runs || round == 1) continue;
    own.ended = failed || isOver(own.episode);
    move.rewards[k] = failed ? notANumber() : step.reward;
    move.terminated[k] = own.ended && !failed, move.truncated[k] = failed;
    opens = own.ended && move.autoreset == kSameStep;
    FXT_ROLLED
    for (int at = 0; opens && at < Strategy::kObservations; ++at)
      move.final[k * Strategy::kObservations + at] = observation[at];
  }
}
