# The server that runs generated tools.
#   docker build -f docker/runtime.Dockerfile -t agent-workbench/runtime:latest .
FROM python:3.13-slim-bookworm

# Only what the server imports: none of Jupyter, pandas or the agent frameworks.
COPY docker/runtime-requirements.txt /opt/workbench/
RUN pip install --no-cache-dir -r /opt/workbench/runtime-requirements.txt
COPY src/workbench /opt/workbench/workbench

# A new volume takes its owner from this folder.
RUN install -d -o 1000 -g 1000 /data

# The engine forwards the published port to the container's own address, not to its loopback.
ENV PYTHONPATH=/opt/workbench WORKBENCH_HOST=0.0.0.0
USER 1000:1000
EXPOSE 8000
CMD ["python", "-m", "workbench.toolbox.runtime"]
