package engine

// Status says whether a backtest ran to its end.
type Status int64

// The statuses.
const (
	Complete Status = iota
	// MoneyOverflow means that an amount left the range of the integers.
	MoneyOverflow
	// Faulted means that the strategy went wrong. A replay says where.
	Faulted
)

// Outcome is what the statistics of one backtest are made from. Amounts are in
// money units and net of fees. Unless Status is Complete the rest is zero.
type Outcome struct {
	Status Status
	// Pnl is the sum of the round trips, GrossWin of those above 0, and
	// GrossLoss of those below, as a positive number.
	Pnl, Fees, GrossWin, GrossLoss int64
	Trips, Wins, Losses            int64
	// Funding is what positions paid, less what they received. Like Fees, it is already taken off the rest.
	Funding int64
	// TripPnl and DayPnl give the variances of the trips' and the days' P&L.
	TripPnl, DayPnl Moments
	// LossSquares is the sum of the squares of the losing trips.
	LossSquares float64
	// These are doubled because equity is marked at half ticks. It starts at 0, and ends at TwiceGain.
	TwiceDrawdown, TwiceGain, TwiceHigh, TwiceLow int64
	// Exposure is the nanoseconds of exchange time with a position.
	Exposure                       int64
	Orders, Fills, Lots, MakerLots int64
	// FillDigest is a hash of every fill, so that equal outcomes mean equal fills.
	FillDigest uint64
}

// Append adds the outcome of the days that follow. Every engine sums by day, so the order of running them changes
// nothing.
func (o *Outcome) Append(later *Outcome) {
	o.DayPnl.append(&later.DayPnl)
	o.TwiceDrawdown = max(o.TwiceDrawdown, later.TwiceDrawdown, o.TwiceHigh-o.TwiceGain-later.TwiceLow)
	o.TwiceHigh = max(o.TwiceHigh, o.TwiceGain+later.TwiceHigh)
	o.TwiceLow = min(o.TwiceLow, o.TwiceGain+later.TwiceLow)
	o.AddTrading(later)
}

// Mark takes in the day's gain so far.
func (o *Outcome) Mark(twiceGain int64) {
	o.TwiceHigh, o.TwiceLow = max(o.TwiceHigh, twiceGain), min(o.TwiceLow, twiceGain)
	o.TwiceDrawdown = max(o.TwiceDrawdown, o.TwiceHigh-twiceGain)
}

// AddTrading adds all of another outcome but its DayPnl and the path of its equity, which do not add up over
// instruments.
func (o *Outcome) AddTrading(other *Outcome) {
	o.Pnl += other.Pnl
	o.Fees += other.Fees
	o.Funding += other.Funding
	o.GrossWin += other.GrossWin
	o.GrossLoss += other.GrossLoss
	o.Trips += other.Trips
	o.Wins += other.Wins
	o.Losses += other.Losses
	o.TripPnl.append(&other.TripPnl)
	o.LossSquares += other.LossSquares
	o.TwiceGain += other.TwiceGain
	o.Exposure += other.Exposure
	o.Orders += other.Orders
	o.Fills += other.Fills
	o.Lots += other.Lots
	o.MakerLots += other.MakerLots
	if other.Fills > 0 {
		o.FillDigest = Mix(o.FillDigest) ^ other.FillDigest
	}
	largest := max(o.GrossWin, o.GrossLoss, o.Fees, -o.Fees, o.Funding, -o.Funding, o.TwiceHigh/2, -o.TwiceLow/2)
	if o.Status != Complete || other.Status != Complete || largest >= MaxMoney {
		*o = Outcome{Status: max(MoneyOverflow, o.Status, other.Status)}
	}
}

// Moments sums values' distances from the first value, which keeps the variance
// accurate, and exactly 0 for equal values.
type Moments struct {
	Count               int64
	First, Sum, Squares float64
}

// Add takes in one value.
func (m *Moments) Add(value float64) {
	if m.Count == 0 {
		m.First = value
	}
	m.Count++
	distance := value - m.First
	m.Sum += distance
	m.Squares += float64(distance * distance)
}

func (m *Moments) append(later *Moments) {
	if m.Count == 0 {
		m.First = later.First
	}
	shift := later.First - m.First
	shifts := float64(float64(later.Count) * shift)
	m.Count += later.Count
	m.Sum += later.Sum + shifts
	m.Squares += later.Squares + float64(shift*(later.Sum+later.Sum+shifts))
}

// SampleVariance is meaningful for a Count of at least 2.
func (m *Moments) SampleVariance() float64 {
	n := float64(m.Count)
	return max(0, (m.Squares-m.Sum*m.Sum/n)/(n-1))
}

// AccountChange is a row's account after some fills or funding. With the marks, these give its equity at every event.
type AccountChange struct {
	// Mark is the first to value it: twice its event, and one more for the mark that follows a day's close.
	Mark int64
	Account
}

// Account is enough to value a position.
type Account struct {
	Position int64
	// Base is twice the day's gain, apart from what the position is worth, so each day's gain comes off it overnight. It
	// may wrap around: only the gain has to fit.
	Base int64
	// Entry is the position's mean cost in ticks, which is harmonic for an inverse contract.
	Entry float64
}

// TwiceGainAt is the day's gain at a mark. Both are doubled so that a mid between two ticks is exact.
func (a *Account) TwiceGainAt(terms *Terms, twiceMark int64) int64 {
	if terms.FaceValue != 0 && a.Position != 0 {
		return a.Base + terms.InverseGain(2*a.Position, a.Entry, float64(float64(twiceMark)/2))
	}
	return a.TwiceLinearGainAt(terms, twiceMark)
}

// TwiceLinearGainAt is small enough to be inlined.
func (a *Account) TwiceLinearGainAt(terms *Terms, twiceMark int64) int64 {
	return a.Base + a.Position*terms.TickValue*twiceMark
}

// Results receives a job's output. The caller allocates it, so that Periods
// and KellyCaps can be Arrow buffers.
type Results struct {
	// Outcomes has one item per row.
	Outcomes []Outcome
	// Periods is [rows][Plan.Periods] of net P&L in currency.
	Periods []float64
	// KellyCaps is [rows][Plan.Samples] of the mean over horizons of kelly × cap,
	// which is 0 without horizons.
	KellyCaps []float64
	// Accounts has each row's changes in order, if the job logs them. The engine allocates it.
	Accounts [][]AccountChange
	// Chunks counts the parts in which a device ran the rows, and Streamed is set if it held only some days at a time.
	Chunks   int
	Streamed bool
}

// NewResults allocates a job's results on the Go heap.
func NewResults(job *Job) *Results {
	return &Results{
		Outcomes:  make([]Outcome, job.Rows),
		Periods:   make([]float64, job.Rows*job.Plan.Periods),
		KellyCaps: make([]float64, job.Rows*job.Plan.Samples),
	}
}
