package pickle

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpumem/gpumem/internal/testrig"
)

func pickled(t *testing.T, expression string, protocol int) []byte {
	t.Helper()
	data, err := exec.Command("python3", "-c", fmt.Sprintf("import pickle, sys, os; sys.stdout.buffer.write(pickle.dumps(%s, %d))", expression, protocol)).Output()
	testrig.Must(t, err)
	return data
}

const sample = `{"sizes": [0, 255, 65535, -5, 2**31, 2**62, -2**40, True], "pool": (1, 2), "share": 0.5, "name": "é" * 300, "a": (f := [{"n": i} for i in range(2500)]), "b": f}`

func TestPythonsOwnPicklesAreRead(t *testing.T) {
	for protocol := 2; protocol <= 5; protocol++ {
		d, err := Read(bytes.NewReader(pickled(t, sample, protocol)))
		testrig.Must(t, err)
		var numbers []int64
		shared := d.Items(d.Get(d.Root, "b"))
		for _, v := range append(append([]Value{d.Get(shared[2499], "n")}, d.Items(d.Get(d.Root, "pool"))...), d.Items(d.Get(d.Root, "sizes"))...) {
			n, _ := d.Int(v)
			numbers = append(numbers, n)
		}
		if got := fmt.Sprint(numbers); got != "[2499 1 2 0 255 65535 -5 2147483648 4611686018427387904 -1099511627776 1]" || d.Text(d.Get(d.Root, "name")) != strings.Repeat("é", 300) {
			t.Errorf("protocol %d gave %s", protocol, got)
		}
	}
}

func TestWhatIsNotPlainDataIsRefusedByName(t *testing.T) {
	whole := pickled(t, sample, 4)
	for _, c := range []struct {
		data []byte
		want error
	}{
		{pickled(t, "[os.system]", 2), ErrCode},
		{pickled(t, "[os.system]", 4), ErrCode},
		{pickled(t, `eval("[" * 40 + "]" * 40)`, 4), ErrTooDeep},
		{[]byte("\x80\x04" + strings.Repeat("](", 1000)), ErrTooDeep},
		{[]byte("\x80\x04" + strings.Repeat("]", 1<<20)), ErrTooDense},
		{whole[:len(whole)-1], ErrTruncated},
		{[]byte("\x80\x04j\xff\xff\xff\x7f."), ErrDamaged},
		{[]byte("\x80\x04]r\xff\xff\xff\x7f."), ErrDamaged},
	} {
		if _, err := Read(bytes.NewReader(c.data)); !errors.Is(err, c.want) {
			t.Errorf("%.20q: got %v, want %v", c.data, err, c.want)
		}
	}
}

func TestAnyDamageGivesDataOrAnError(t *testing.T) {
	whole := pickled(t, `{"a": [{"n": i, "t": (i, "x")} for i in range(9)]}`, 4)
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Clone(whole)
		for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(data)-1), 1, 4).Draw(t, "places") {
			data[at] = rapid.SampledFrom([]byte("(]})aesut.hjqrK\x85\x87\x8a\x8c\x94\xff")).Draw(t, "byte")
		}
		if d, err := Read(bytes.NewReader(data)); (d == nil) == (err == nil) {
			t.Errorf("%v, %v", d, err)
		}
	})
}
