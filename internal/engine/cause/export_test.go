package cause

// Advised returns every error that has advice of its own.
func Advised() (errs []error) {
	for _, entry := range adviceByCause {
		errs = append(errs, entry.cause)
	}
	return errs
}
