# Where commands run. It holds no code of Workbench's, and no secrets.
#   docker build -f docker/runner.Dockerfile -t agent-workbench/runner:latest .
FROM node:24-bookworm-slim

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    bash ca-certificates curl file jq unzip zip \
    python3 python3-venv \
    libreoffice-calc libreoffice-impress libreoffice-writer poppler-utils imagemagick \
    fonts-crosextra-caladea fonts-crosextra-carlito fonts-liberation \
    fonts-noto-cjk fonts-noto-color-emoji fonts-noto-core \
 && rm -rf /var/lib/apt/lists/*

# Commands get /opt/python/bin first on their PATH.
RUN python3 -m venv /opt/python \
 && /opt/python/bin/pip install --no-cache-dir \
    matplotlib openpyxl pandas pdfplumber pillow pypdf python-docx python-pptx reportlab xlsxwriter

USER 1000:1000
WORKDIR /workspace
CMD ["/bin/bash"]
