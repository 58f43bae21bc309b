# Built from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.15-slim AS build
RUN python -m venv /opt/support-agent
WORKDIR /source
COPY requirements.txt .
RUN /opt/support-agent/bin/pip install --no-cache-dir --no-deps -r requirements.txt
COPY . .
RUN /opt/support-agent/bin/pip install --no-cache-dir --no-deps .

FROM python:3.15-slim
RUN useradd --uid 10001 --home-dir /data --create-home agent
COPY --from=build /opt/support-agent /opt/support-agent
ENV PATH=/opt/support-agent/bin:$PATH SUPPORT_AGENT_HOME=/data PYTHONUNBUFFERED=1
USER agent
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["support-agent"]
CMD ["web", "--host=0.0.0.0"]
