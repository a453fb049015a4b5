package model

// Attachment gives objects and processes one more field, which belongs to an analysis. The field is freed
// with its object, so the analysis needs no map of its own. The zero value is ready to use, and must not be copied.
type Attachment[T any] struct {
	key byte // its address tells attachments apart
}

// attached is a list of the values that attachments have added to one owner.
type attached struct {
	key   *byte
	value any // a *T
	next  *attached
}

// Of returns an object's value, which starts as the zero T.
func (a *Attachment[T]) Of(o *Object) *T { return a.in(&o.attached) }

// OfProcess returns a process's value, which starts as the zero T.
func (a *Attachment[T]) OfProcess(p *Process) *T { return a.in(&p.attached) }

func (a *Attachment[T]) in(list **attached) *T {
	for entry := *list; entry != nil; entry = entry.next {
		if entry.key == &a.key {
			return entry.value.(*T)
		}
	}
	value := new(T)
	*list = &attached{&a.key, value, *list}
	return value
}
