package schedule

// queue is a heap of ready tasks: the longest chain first, then the lowest index.
type queue struct {
	tasks []int
	chain []int
}

func (q *queue) Len() int { return len(q.tasks) }

func (q *queue) Less(i, j int) bool {
	a, b := q.tasks[i], q.tasks[j]
	return q.chain[a] > q.chain[b] || q.chain[a] == q.chain[b] && a < b
}

func (q *queue) Swap(i, j int) { q.tasks[i], q.tasks[j] = q.tasks[j], q.tasks[i] }

func (q *queue) Push(task any) { q.tasks = append(q.tasks, task.(int)) }

func (q *queue) Pop() any {
	last := q.tasks[len(q.tasks)-1]
	q.tasks = q.tasks[:len(q.tasks)-1]
	return last
}
