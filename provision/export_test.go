package provision

// The scripts of a rolling run, by which a model of the nodes knows them.
const RebootScript, AskedScript = rebootScript, askedScript

// Around has every write to a journal go through f.
func (j *Journals) Around(f func(write func() error) error) { j.around = f }
