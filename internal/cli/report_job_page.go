package cli

import "github.com/gpumem/gpumem/internal/view/words"

func jobPage(*jobReader, source) func(*words.Report) (document, error) { return nil }
