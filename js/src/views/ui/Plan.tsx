import type { PlanData, Subtask, Task } from "../../protocol/components";
import { Icon } from "../Icon";
import { Some } from "../parts";

const ICONS = {
  "in-progress": "running",
  completed: "ok",
  failed: "error",
  skipped: "interrupted",
} as const;
const MAX_LEVEL = 8;

export function Plan({ tasks }: PlanData) {
  const done = tasks.filter(({ status }) => status === "completed").length;
  const titles = new Map(tasks.map(({ id, title }) => [id, title]));
  if (tasks.length === 0) return <p class="wb-faint">No tasks yet.</p>;
  return (
    <div class="wb-ui-plan">
      <div class="wb-ui-progress">
        <span class="wb-note">
          {done} of {tasks.length} done
        </span>
        <div aria-hidden>
          {tasks.slice(0, 200).map(({ status }) => (
            <i data-status={status} />
          ))}
        </div>
      </div>
      <Some of={tasks} step={200}>
        {(task) => (
          <div style={{ marginLeft: Math.min(task.level, MAX_LEVEL) * 22 }}>
            <Line task={task} after={task.dependencies.map((id) => titles.get(id) ?? id)} />
            <div class="wb-ui-subtasks">
              {task.subtasks.map((subtask) => (
                <Line task={subtask} tools={subtask.tools} />
              ))}
            </div>
          </div>
        )}
      </Some>
    </div>
  );
}

function Line(props: { task: Task | Subtask; after?: string[]; tools?: string[] }) {
  const { task, after = [], tools = [] } = props;
  return (
    <div class="wb-ui-task" data-status={task.status}>
      {task.status === "pending" ? (
        <i role="img" aria-label="pending" title="pending" />
      ) : (
        <Icon name={ICONS[task.status]} label={task.status} />
      )}
      <div>
        <div class="wb-chips">
          <span class="wb-ui-task-title">{task.title}</span>
          {task.priority === "optional" && <span class="wb-tag">optional</span>}
          {tools.map((tool) => (
            <span class="wb-tag">{tool}</span>
          ))}
          {after.length > 0 && <span class="wb-note">after {after.join(", ")}</span>}
        </div>
        {task.description && <p class="wb-note wb-text">{task.description}</p>}
      </div>
    </div>
  );
}
