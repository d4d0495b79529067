package change

import "time"

// AskAgain makes the next [Guard.Admit] ask the scheduler, however fresh the last answer is.
func (g *Guard) AskAgain() {
	if g == nil || g.jobs == nil {
		return
	}
	g.jobs.turn <- struct{}{}
	g.jobs.answered = time.Time{}
	<-g.jobs.turn
}
