// Which events an episode has, and when its steps are. Mirrors core/sim/engine/episode.go.
#pragma once

#include "sim/environments_abi.h"
#include "sim/market.h"

// firstFrom returns the first of the events [begin, end) that is received at or after a time, or else the end.
FXT_FN i64 firstFrom(const Launch& job, i64 time, i64 begin, i64 end) {
  return firstAfter(job.local, time - 1, int(begin), int(end));
}

FXT_FN const StartRun& runOf(const Move& move, i64 start) {
  int first = 0;
  FXT_ROLLED
  for (int end = int(move.runCount); end - first > 1;) {
    const int middle = first + (end - first) / 2;
    if (move.runs[middle].before <= start) {
      first = middle;
    } else {
      end = middle;
    }
  }
  return move.runs[first];
}

FXT_FN void drawEpisode(const Move& move, u64 random, Episode& e) {
  const i64 chosen = i64(productHigh(random, u64(move.starts)));
  const StartRun run = runOf(move, chosen);
  const Length length = move.schedule.episode;
  const i64 start = run.first + chosen - run.before;
  Day day = move.days[run.day];
  if (length.count != 0 && length.inEvents) {
    day.begin = day.firstTradable = start, day.end = start + 1 + length.count;
  } else if (length.count != 0) {
    day.begin = day.firstTradable = firstFrom(move, start + 1, run.begin, run.end) - 1;
    day.end = firstFrom(move, start + length.count, day.begin, day.end) + 1;
  }
  const bool isTimed = length.count != 0 && !length.inEvents;
  day.lastTradable = lastTradableBefore(move, int(day.end));
  e.day = day, e.until = day.firstTradable + 1, e.twiceRewarded = 0;
  e.now = e.start = isTimed && !move.schedule.step.inEvents ? start : move.local[day.firstTradable];
  e.finish = isTimed ? start + length.count : move.local[day.end - 1];
}

FXT_FN bool isOver(const Episode& e) { return e.until == e.day.end; }

FXT_FN void moveToNextStep(const Move& move, Episode& e) {
  const Length step = move.schedule.step;
  if (!step.inEvents && e.now + step.count < e.finish) {
    e.now += step.count;
    e.until = firstFrom(move, e.now + 1, e.until, e.day.end);
  } else {
    e.until = step.inEvents ? lesser(e.until + step.count, e.day.end) : e.day.end;
    e.now = move.local[e.until - 1];
  }
}

FXT_FN double shareLeft(const Move& move, const Episode& e) {
  const Length length = move.schedule.episode;
  const i64 whole = length.count == 0 ? greater<i64>(1, e.day.close - e.day.open) : length.count;
  const i64 left = length.count == 0 ? e.day.close - e.now : length.inEvents ? e.day.end - e.until : e.finish - e.now;
  return isOver(e) ? 0 : double(greater<i64>(0, lesser(left, whole))) / double(whole);
}
