# From the top of the checkout:  npm pack && docker build -t mrpeer:0.1.0 -f docs/deploy/Dockerfile .

FROM node:24-slim
COPY mrpeer-0.1.0.tgz /tmp/
RUN npm install --global /tmp/mrpeer-0.1.0.tgz && npm cache clean --force && install -d -o node -g node /data
USER 1000:1000
ENV MRPEER_HOME=/data/home
VOLUME /data
EXPOSE 7400
ENTRYPOINT ["mrpeer"]
CMD ["start", "--listen", "0.0.0.0:7400"]
