// Each horizon's Kelly fraction. Mirrors core/sim/sizer.go.

constexpr int kAverageSpan = 32;
constexpr double kLeastWeight = 0.05;

FXT_FN void resize(const Row& row, HorizonRecord& r) {
  double kelly = row.kellyPrior, limit = row.maxLots, weight = kLeastWeight;
  if (r.trips >= row.kellyWarmup) {
    kelly = 0;
    if (r.gain > r.loss) {
      kelly = r.win * (1 - quotient(r.loss, r.gain));
      const double mean = r.gain - r.loss, variance = r.square - mean * mean;
      if (variance > 0) {
        const double sd = sqrt(variance);
        limit = lesser(limit, row.volTarget / (sd * row.rootAnnualisation));
        weight = greater(weight, mean / sd);
      }
    }
  }
  r.scale = kelly * limit, r.weight = weight;
}

FXT_FN void learn(const Row& row, HorizonRecord& record, double y) {
  const double won = y > 0, gained = y > 0 ? y : 0, lost = y < 0 ? -y : 0;
  HorizonRecord r = record;
  double steps[] = {won - r.win, gained - r.gain, lost - r.loss, y * y - r.square};
  if (++r.trips < kAverageSpan) {
    FXT_UNROLLED
    for (double& step : steps) step /= double(r.trips);
  } else {
    FXT_UNROLLED
    for (double& step : steps) step /= kAverageSpan;
  }
  r.win += steps[0], r.gain += steps[1], r.loss += steps[2], r.square += steps[3];
  resize(row, r);
  record = r;
}

FXT_FN void learn(const Context& c, ClosedTrip trip) {
  FXT_ROLLED
  for (u32 credit = trip.tag; credit != 0; credit &= credit - 1)
    learn(c.row, c.tables.records[lowestBit(credit)], trip.points);
}

FXT_FN double meanOf(const Context& c, double HorizonRecord::* field, double ifEmpty) {
  double sum = 0;
  FXT_ROLLED
  for (int h = 0; h < c.job.horizons; ++h) sum += c.tables.records[h].*field;
  return c.job.horizons == 0 ? ifEmpty : sum / c.job.horizons;
}

FXT_FN double meanScale(const Context& c) { return meanOf(c, &HorizonRecord::scale, 0); }
